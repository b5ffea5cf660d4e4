//! The `thumb` command.

fn main() -> std::process::ExitCode {
    thumb::main()
}
