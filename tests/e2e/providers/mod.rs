//! Models, accounts and mobile data.

mod data;
mod failures;
mod first_start;
mod models;
mod sign_in;
mod wires;

use crate::support::*;

const WIRES: [&str; 3] = ["anthropic", "openai", "responses"];

/// Makes a provider in that wire format the default one, with `more` settings before it.
fn speak(world: &World, wire: &str, more: &str) {
    let provider = if wire == "anthropic" { "anthropic" } else { "openai" };
    world.configure(&format!("provider = \"{provider}\"\n{more}\n[providers.{provider}]\nwire = \"{wire}\""));
}

fn refusal(status: u16, message: &str) -> Turn {
    say("").with(Fault::Answer(status, "", json!({"error": {"message": message}}).to_string()))
}

fn max_tokens(request: &Value) -> u64 {
    let fields = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
    fields.iter().find_map(|field| request[field].as_u64()).unwrap()
}

fn put_picture(world: &World) {
    image::RgbImage::new(4, 4).save(world.root.join("shot.png")).unwrap();
}

fn has_image(request: &Value) -> bool {
    request.to_string().contains("base64")
}
