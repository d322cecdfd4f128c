//! Reads the `opt` commands on a test's `RUN:` lines. Nothing on such a line is ever executed.

use super::pipeline;
use backedge_case::Pipeline;
use backedge_driver::Runner;

/// What one `opt` command asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct RunLine {
    pub pipeline: Pipeline,
    pub flags: Vec<String>,
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub features: Vec<String>,
}

/// Flags that choose what `opt` prints or checks, or an analysis that is now always there.
fn is_beside_the_point(name: &str) -> bool {
    let prefixes = [
        "debug",
        "print",
        "pass-remarks",
        "verify",
        "stats",
        "time-passes",
        "disable-output",
        "disable-verify",
        "load",
    ];
    let names = [
        "S",
        "o",
        "f",
        "analyze",
        "enable-new-pm",
        "opaque-pointers",
        "aa-pipeline",
        "basicaa",
        "tbaa",
        "scalar-evolution",
        "loops",
        "domtree",
        "domfrontier",
        "info-output-file",
        "da",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
        || names.contains(&name)
        || name.ends_with("-aa")
        || name.contains("-print-")
}

/// The commands of the `RUN:` lines, with continued lines joined.
fn commands(text: &str) -> Vec<String> {
    let mut commands: Vec<String> = Vec::new();
    let mut continues = false;
    let comments = text
        .trim_start_matches('\u{feff}')
        .lines()
        .filter_map(|line| line.trim().strip_prefix(';'));
    for part in comments
        .filter_map(|comment| comment.trim_start_matches([';', ' ', '\t']).strip_prefix("RUN:"))
    {
        let is_continuation = std::mem::replace(&mut continues, part.ends_with('\\'));
        let part = part.trim_end_matches('\\');
        match commands.last_mut() {
            Some(command) if is_continuation => command.push_str(part),
            _ => commands.push(part.to_owned()),
        }
    }
    commands
}

/// The flags, as names and values, of a command that runs `opt` on the file itself.
fn opt_flags(command: &str) -> Option<Vec<(String, Option<String>)>> {
    let mut words = shlex::Shlex::new(command)
        .take_while(|word| !matches!(word.as_str(), "|" | "||" | "&&" | ";"));
    // `not opt …` expects a failure, which is what a finding's own RUN line may do.
    let program = words.find(|word| word != "not" && word != "--crash")?;
    let name = program.rsplit('/').next()?;
    let words: Vec<String> = words.collect();
    if (name != "opt" && !name.starts_with("opt-"))
        || !words.iter().any(|word| word.trim_start_matches('<') == "%s")
    {
        return None;
    }
    let mut flags: Vec<(String, Option<String>)> = Vec::new();
    let mut awaits_value = false;
    for word in words {
        let flag = word
            .strip_prefix('-')
            .map(|rest| rest.trim_start_matches('-'))
            .filter(|it| !it.is_empty());
        let is_value = flag.is_none() && !word.contains(['%', '>']) && !word.starts_with('<');
        match (flag, flags.last_mut()) {
            (Some(flag), _) => flags.push(match flag.split_once('=') {
                Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
                None => (flag.to_owned(), None),
            }),
            (None, Some((name, value @ None)))
                if awaits_value && (is_value || name == "passes") =>
            {
                *value = Some(word.clone())
            }
            _ => {}
        }
        awaits_value = flag.is_some();
    }
    Some(flags)
}

/// Each distinct `opt` command in `text` that this LLVM can run. `warn` is told what had to be left out.
pub(super) fn read(text: &str, runner: &mut Runner, warn: &mut impl FnMut(String)) -> Vec<RunLine> {
    let mut runs = Vec::new();
    for flags in commands(text).iter().filter_map(|command| opt_flags(command)) {
        match interpret(flags, runner, warn) {
            Ok(run) if run.pipeline.elements.is_empty() || runs.contains(&run) => {}
            Ok(run) => runs.push(run),
            Err(why) => warn(format!("a RUN line is left out: {why}")),
        }
    }
    runs
}

fn interpret(
    flags: Vec<(String, Option<String>)>,
    runner: &mut Runner,
    warn: &mut impl FnMut(String),
) -> Result<RunLine, String> {
    let mut run = RunLine::default();
    for (name, value) in flags {
        match (name.as_str(), value) {
            ("passes" | "p", Some(text)) => {
                run.pipeline = text.parse().map_err(|error| format!("{error}"))?
            }
            ("mtriple", triple @ Some(_)) => run.triple = triple,
            ("mcpu", cpu @ Some(_)) => run.cpu = cpu,
            ("mattr", Some(features)) => {
                let signed = |it: &str| {
                    if it.starts_with(['+', '-']) { it.to_owned() } else { format!("+{it}") }
                };
                run.features.extend(features.split(',').filter(|it| !it.is_empty()).map(signed));
            }
            (name, _) if is_beside_the_point(name) => {}
            (name, Some(value)) => run.flags.push(format!("-{name}={value}")),
            (name, None) => match pipeline::legacy_pass(name, runner.llvm()) {
                Some(pass) => run.pipeline.elements.push(pass),
                None => run.flags.push(format!("-{name}")),
            },
        }
    }
    if run.pipeline.elements.is_empty() {
        return Ok(run);
    }
    if let Some(triple) =
        run.triple.as_ref().filter(|triple| !runner.llvm().supports_target(triple))
    {
        return Err(format!("this LLVM has no target {triple}"));
    }
    pipeline::modernise(&mut run.pipeline.elements, runner.llvm());
    if runner.validate(&run.pipeline, &run.flags).is_err() {
        runner.validate(&run.pipeline, &[]).map_err(|error| error.to_string())?;
        run.flags.retain(|flag| {
            let is_taken = runner.validate(&run.pipeline, std::slice::from_ref(flag)).is_ok();
            if !is_taken {
                warn(format!("{flag} of a RUN line is left out, since this LLVM does not take it"));
            }
            is_taken
        });
    }
    Ok(run)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags_of(text: &str) -> Vec<String> {
        let spell = |(name, value): (String, Option<String>)| {
            name + &value.map(|it| format!("={it}")).unwrap_or_default()
        };
        let join = |flags: Vec<_>| flags.into_iter().map(spell).collect::<Vec<_>>().join(" ");
        commands(text).iter().filter_map(|command| opt_flags(command)).map(join).collect()
    }

    #[test]
    fn joins_continued_lines_and_stops_at_the_pipe() {
        let text = "; RUN: opt < %s -S --passes 'loop(a<b>)' \\\r\n;; RUN:   -mtriple x86_64 -w=4 2>&1 | opt -later\r\n";
        assert_eq!(flags_of(text), ["S passes=loop(a<b>) mtriple=x86_64 w=4"]);
    }

    #[test]
    fn takes_only_opt_on_the_file_itself() {
        let text = "; RUN: llc %s -O2\n; RUN: opt %t -licm\n; RUN: not --crash opt-22 -indvars %s\n; XRUN: opt %s -gvn";
        assert_eq!(flags_of(text), ["indvars"]);
    }
}
