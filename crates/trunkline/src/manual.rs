//! `trunkline manual`: the manual pages. The page `docs/commands.md` is made from the same definitions, by a test.

use std::path::PathBuf;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Args {
    /// Where the pages go; it is created if missing
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(Args { directory }: &Args, program: clap::Command) -> Result<(), Failure> {
    std::fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(program, directory))
        .map_err(|error| Failure::new(format!("cannot write to {}: {error}", directory.display())))
}

#[cfg(test)]
mod reference {
    use std::fmt::Write;

    use clap::{Arg, Command, CommandFactory};

    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
    const INTRODUCTION: &str = "# Commands\n\nEvery command and flag, as `--help` gives them. [The command line](cli.md) \
        explains their use. `UPDATE_DOCS=1 cargo test --bin trunkline reference` writes this page.\n";

    fn prose(text: &str) -> String {
        text.replace('\n', " ").replace('|', "\\|").replace('<', "&lt;").replace('*', "\\*")
    }

    fn row(argument: &Arg) -> String {
        let takes_value = argument.get_action().takes_values();
        let short = argument.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
        let variable = argument.get_env().map(|name| format!("`{}`", name.display())).unwrap_or_default();
        let mut meaning = prose(&argument.get_help().map(ToString::to_string).unwrap_or_default());
        let choices: Vec<_> = argument.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
        let defaults: Vec<_> = argument.get_default_values().iter().map(|it| it.display().to_string()).collect();
        for (label, values) in [("one of", choices), ("default", defaults)] {
            if takes_value && !values.is_empty() {
                write!(meaning, " [{label}: {}]", prose(&values.join(", "))).unwrap();
            }
        }
        format!("| {short}`{}` | {variable} | {} |\n", argument.to_string().replace('|', "\\|"), meaning.trim())
    }

    /// Flags that several commands share stand once, under the first of them.
    fn describe(command: &Command, path: &str, seen: &mut Vec<(String, String)>, page: &mut String) {
        let about = prose(&command.get_about().map(ToString::to_string).unwrap_or_default());
        let level = if path.matches(' ').count() > 1 { "###" } else { "##" };
        write!(page, "\n{level} `{path}`\n\n{}.\n", about.trim_end_matches('.')).unwrap();
        let (mut rows, mut shared) = (String::new(), Vec::<(String, Vec<String>)>::new());
        for argument in command.get_arguments().filter(|it| !it.is_hide_set() && it.get_id() != "help") {
            let row = row(argument);
            match (argument.get_long(), seen.iter().find(|(known, _)| *known == row)) {
                (Some(flag), Some((_, first))) => match shared.iter_mut().find(|(owner, _)| owner == first) {
                    Some((_, flags)) => flags.push(format!("`--{flag}`")),
                    None => shared.push((first.clone(), vec![format!("`--{flag}`")])),
                },
                _ => {
                    rows += &row;
                    seen.push((row, path.to_owned()));
                }
            }
        }
        for (first, flags) in shared {
            writeln!(page, "As for [`{first}`](#{}): {}.", first.replace(' ', "-"), flags.join(", ")).unwrap();
        }
        if !rows.is_empty() {
            write!(page, "\n| argument | variable | meaning |\n|---|---|---|\n{rows}").unwrap();
        }
        describe_children(command, path, seen, page);
    }

    fn describe_children(command: &Command, path: &str, seen: &mut Vec<(String, String)>, page: &mut String) {
        for child in command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help") {
            describe(child, &format!("{path} {}", child.get_name()), seen, page);
        }
    }

    #[test]
    fn the_page_of_commands_is_current() {
        let (mut program, mut page) = (crate::Cli::command(), INTRODUCTION.to_owned());
        program.build();
        describe_children(&program, "trunkline", &mut Vec::new(), &mut page);
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(PAGE, &page).unwrap();
        }
        let is_current = std::fs::read_to_string(PAGE).is_ok_and(|stored| stored == page);
        assert!(is_current, "docs/commands.md is out of date; run this test with UPDATE_DOCS=1");
    }
}
