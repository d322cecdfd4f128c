//! Pipelines read and print as in `opt`, and mean what they mean there.

use backedge_case::{Case, Pipeline, Program, passes};

fn spelled(text: &str) -> String {
    let pipeline: Pipeline = text.parse().unwrap();
    pipeline.spelled_out(|name| passes::by_name(name).map(|pass| pass.level)).to_string()
}

#[test]
fn prints_as_it_was_written() {
    let text = "function<eager-inv>(require<domtree>,loop-mssa(licm<allowspeculation>,a<b<c>;d=1,2>)),default<O3>";
    assert_eq!(text.parse::<Pipeline>().unwrap().to_string(), text);
}

#[test]
fn spaces_between_passes_do_not_matter() {
    assert_eq!(
        " loop( indvars , loop-rotate ) \r\n".parse(),
        "loop(indvars,loop-rotate)".parse::<Pipeline>()
    );
}

#[test]
fn the_first_pass_decides_the_implicit_adaptors() {
    assert_eq!(spelled("indvars,loop-rotate"), "function(loop(indvars,loop-rotate))");
    assert_eq!(spelled("licm,indvars"), "function(loop-mssa(licm,indvars))");
    assert_eq!(spelled("function(indvars,licm)"), "function(loop(indvars),loop(licm))");
    assert_eq!(spelled("simplifycfg,indvars"), "function(simplifycfg,loop(indvars))");
    assert_eq!(spelled("loop(indvars),lcssa"), "function(loop(indvars),lcssa)");
    assert_eq!(spelled("function(lcssa),indvars"), "function(lcssa),function(loop(indvars))");
    assert_eq!(spelled("their-pass"), "their-pass");
}

#[test]
fn a_mistake_is_named_with_its_place() {
    for (text, complaint) in [
        ("", "name of a pass is missing at character 1"),
        ("loop(indvars", "`)` is missing at character 13"),
        ("licm<a", "`>` is missing"),
        ("a,,b", "name of a pass is missing at character 3"),
        ("a b", "`,` is missing"),
        (&"f(".repeat(100_000), "more than 32 deep"),
    ] {
        let error = text.parse::<Pipeline>().unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn arguments_stay_text_in_a_shell() {
    let flags = vec!["-note=$(reboot) `x` 'y'".to_owned(), "-plain=4".to_owned()];
    let pipeline = "loop(a<b;c>)".parse().unwrap();
    let case =
        Case { program: Program::from_text(String::new()), inputs: Vec::new(), pipeline, flags };
    let words = shlex::split(&case.opt_arguments()).unwrap();
    assert_eq!(words, ["-passes=loop(a<b;c>)", &case.flags[0], "-plain=4"]);
    assert!(case.opt_arguments().starts_with("-passes='loop(a<b;c>)' -note='$(reboot)"));
}
