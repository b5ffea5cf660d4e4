//! Reading a provider's own list of models. Each puts different facts under different names.

use super::ModelInfo;
use crate::clients::provider::price::{Price, Rates};
use crate::types::effort::Effort;
use serde_json::Value;

/// OpenAI's, Gemini's and Groq's lists say nothing of a model's kind, so its name has to tell.
const NOT_FOR_CHAT: &[&str] = &[
    "embed",
    "whisper",
    "tts",
    "transcribe",
    "audio",
    "realtime",
    "-live",
    "dall-e",
    "image",
    "sora",
    "veo-",
    "lyria",
    "moderation",
    "guard",
    "-ocr",
    "davinci",
    "babbage",
    "orpheus",
    "search-preview",
];

/// The models in `listing` that can chat and call tools, as far as it says.
pub(in crate::clients::provider) fn parse(listing: &Value) -> Vec<ModelInfo> {
    let rows = listing["data"].as_array().or(listing["models"].as_array());
    rows.into_iter().flatten().filter_map(model).collect()
}

fn has(list: &Value, word: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == word))
}

fn model(row: &Value) -> Option<ModelInfo> {
    let id = row["id"].as_str().or(row["slug"].as_str())?.trim_start_matches("models/");
    let capabilities = &row["capabilities"];
    let calls_tools =
        has(&row["supported_parameters"], "tools").or(capabilities["function_calling"].as_bool());
    let is_for_chat = calls_tools.unwrap_or_else(|| !NOT_FOR_CHAT.iter().any(|sign| id.contains(sign)));
    if !is_for_chat || row["lifecycle"] == "retired" || row["visibility"] == "hide" {
        return None;
    }
    let number = |pointers: &[&str]| {
        pointers.iter().find_map(|pointer| row.pointer(pointer)?.as_u64().filter(|number| *number > 0))
    };
    let windows =
        ["/max_input_tokens", "/context_length", "/context_window", "/max_context_length", "/max_model_len"];
    let thinking = &capabilities["thinking"]["types"];
    Some(ModelInfo {
        id: id.to_owned(),
        context: number(&windows),
        max_output: number(&["/max_tokens", "/max_completion_tokens", "/top_provider/max_completion_tokens"]),
        price: price(&row["pricing"]),
        takes_images: has(&row["architecture"]["input_modalities"], "image")
            .or(capabilities["image_input"]["supported"].as_bool())
            .or(capabilities["vision"].as_bool()),
        efforts: anthropics_efforts(capabilities).or_else(|| openrouters_efforts(row)),
        takes_budget: thinking["adaptive"]["supported"].as_bool().map(|is_adaptive| !is_adaptive),
    })
}

/// OpenRouter's are strings, in dollars per token, and negative where they vary.
fn price(pricing: &Value) -> Option<Price> {
    let rate = |key: &str| {
        let per_token =
            pricing[key].as_str()?.parse::<f64>().ok().filter(|rate| rate.is_finite() && *rate >= 0.0)?;
        Some((per_token * 1e12).round() / 1e6)
    };
    let rates =
        Rates::new(rate("prompt")?, rate("completion")?, rate("input_cache_read"), rate("input_cache_write"));
    Some(Price { rates, long: None })
}

fn anthropics_efforts(capabilities: &Value) -> Option<Vec<Effort>> {
    let is_supported = |capability: &Value| capability["supported"] == true;
    let types = &capabilities["thinking"]["types"];
    if !capabilities["thinking"]["supported"].as_bool()? {
        return Some(Vec::new());
    } else if !is_supported(&types["adaptive"]) {
        return Some(Effort::OFFERED.to_vec());
    }
    let levels = capabilities["effort"].as_object()?.iter().filter(|(_, level)| is_supported(level));
    let off = is_supported(&types["disabled"]).then_some(Effort::Off);
    let mut efforts: Vec<Effort> = levels.filter_map(|(name, _)| Effort::parse(name)).chain(off).collect();
    efforts.sort_unstable();
    Some(efforts)
}

fn openrouters_efforts(row: &Value) -> Option<Vec<Effort>> {
    if !has(&row["supported_parameters"], "reasoning")? {
        return Some(Vec::new());
    }
    let mut efforts = match row["reasoning"]["supported_efforts"].as_array() {
        Some(listed) => listed.iter().filter_map(|level| Effort::parse(level.as_str()?)).collect(),
        None => Effort::OFFERED.to_vec(),
    };
    efforts.retain(|level| *level != Effort::Off);
    efforts.extend((row["reasoning"]["mandatory"] != true).then_some(Effort::Off));
    efforts.sort_unstable();
    Some(efforts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_providers_list_gives_what_it_knows() {
        let yes = json!({"supported": true});
        let listing = json!({"data": [
            {"id": "claude-new", "max_input_tokens": 500, "max_tokens": 60, "capabilities": {
                "image_input": yes, "effort": {"supported": true, "high": yes, "low": yes, "max": {"supported": false}},
                "thinking": {"supported": true, "types": {"adaptive": yes, "disabled": {"supported": false}}}}},
            {"id": "a/b", "context_length": 900, "top_provider": {"max_completion_tokens": null},
                "pricing": {"prompt": "0.00000007", "completion": "0.000002"}, "architecture": {"input_modalities": ["text"]},
                "supported_parameters": ["tools", "reasoning"], "reasoning": {"mandatory": false, "supported_efforts": ["high", null]}},
            {"id": "a/no-tools", "supported_parameters": []},
            {"id": "text-embedding-3-small"},
            {"id": "models/gemini-x"},
        ]});
        let [claude, routed, gemini] = &parse(&listing)[..] else { panic!("{:?}", parse(&listing)) };
        assert_eq!(
            (claude.context, claude.max_output, claude.takes_images),
            (Some(500), Some(60), Some(true))
        );
        assert_eq!(
            (claude.efforts.as_deref(), claude.takes_budget),
            (Some(&[Effort::Low, Effort::High][..]), Some(false))
        );
        assert_eq!((routed.price.unwrap().label(), routed.max_output), ("$0.07/$2".into(), None));
        assert_eq!(
            (routed.efforts.as_deref(), routed.takes_images),
            (Some(&[Effort::Off, Effort::High][..]), Some(false))
        );
        assert_eq!(*gemini, ModelInfo { id: "gemini-x".into(), ..ModelInfo::default() });
    }
}
