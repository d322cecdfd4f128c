//! Traces built by hand, for the tests of the structural oracles.

use backedge_case::{End, Printout, Program, StateId, Step, Trace, Unit};
use backedge_ir::index_vec;

/// A nest in both forms, whose inner loop takes its backedge 4 times.
pub(crate) const NEST: &str = "
define i32 @f(i1 %c) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %next, %inner ]
  %next = add i32 %j, 1
  %again = icmp ult i32 %next, 5
  br i1 %again, label %inner, label %latch
latch:
  %last = phi i32 [ %next, %inner ]
  br i1 %c, label %outer, label %exit
exit:
  %out = phi i32 [ %last, %latch ]
  ret i32 %out
}";

/// [`NEST`] with each text replaced, which must be there.
pub(crate) fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(NEST.to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    })
}

pub(crate) fn on_loop(header: &str) -> Unit {
    Unit::Loop { function: Some("f".into()), header: Some(header.into()) }
}

pub(crate) fn on_function() -> Unit {
    Unit::Function("f".into())
}

/// A trace of `@f` that grows step by step.
pub(crate) struct Script(pub Trace);

impl Script {
    pub fn new(source: &str) -> Script {
        Script(Trace {
            states: index_vec![program(source)],
            steps: index_vec![],
            printouts: Vec::new(),
            remarks: Vec::new(),
            end: End::Finished,
        })
    }

    /// A step that changes nothing.
    pub fn visit(mut self, pass: &str, unit: Unit) -> Script {
        let before = self.state();
        let step =
            Step { pass: pass.into(), unit, before, after: Some(before), deleted: Vec::new() };
        self.0.steps.push(step);
        self
    }

    pub fn change(self, pass: &str, unit: Unit, result: &str) -> Script {
        let mut script = self.visit(pass, unit);
        script.0.steps.last_mut().unwrap().after = Some(script.0.states.push(program(result)));
        script
    }

    pub fn print(mut self, analysis: &str, text: &str) -> Script {
        self.0.printouts.push(Printout {
            analysis: analysis.into(),
            function: "f".into(),
            after: self.0.steps.indices().next_back(),
            state: self.state(),
            cached: true,
            text: text.to_owned(),
        });
        self
    }

    pub fn end(self, end: End) -> Trace {
        Trace { end, ..self.0 }
    }

    fn state(&self) -> StateId {
        self.0.states.last_idx()
    }
}

fn program(text: &str) -> Program {
    let program = Program::from_text(text.to_owned());
    program.module().unwrap();
    program
}

/// The signatures of what `check` reports.
pub(crate) fn signatures<T>(
    check: fn(&Trace, &mut crate::Verdicts) -> T,
    trace: &Trace,
) -> Vec<String> {
    let mut verdicts = crate::Verdicts::default();
    check(trace, &mut verdicts);
    verdicts.violations.iter().map(crate::Violation::signature).collect()
}
