//! The `backedge` command.

fn main() -> std::process::ExitCode {
    backedge::main()
}
