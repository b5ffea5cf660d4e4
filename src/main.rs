//! The `thumb` command.

#[cfg(target_env = "musl")]
mod malloc;

fn main() -> std::process::ExitCode {
    thumb::main()
}
