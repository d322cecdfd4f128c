//! What is unusual about a case, and what a pass wrote into it.
//!
//! Whatever the reducer could not take out, the bug needs. Everyday things are left out, since they vary
//! with the local minimum in which the reducer ended, and would split one bug over many folders.

use super::run;
use crate::FailingCase;
use backedge_case::{Case, Program, passes};
use backedge_examine::Found;
use backedge_finding::Feature;
use backedge_ir::{Analyses, BinOp, Flags, Function, Inst, Md, Module, Op, Operand, Type};
use backedge_oracle::Kind;
use std::collections::BTreeSet;

/// Any of these may only be what lets SCEV count a loop, or what makes a wrong value show.
const EVERYDAY_FLAGS: Flags =
    Flags::NSW.union(Flags::NUW).union(Flags::NUSW).union(Flags::INBOUNDS).union(Flags::NNEG);

const EVERYDAY_CALLS: [&str; 5] = ["smin", "smax", "umin", "umax", "dbg"];

/// The flags, the parameters, and the passes other than `culprit`.
pub(crate) fn of_command(case: &Case, culprit: &str) -> BTreeSet<Feature> {
    let name = |setting: &str| setting.split('=').next().unwrap_or(setting).to_owned();
    let or_cost = |feature: Feature, is_about_cost| match is_about_cost {
        true => Feature::Cost(feature.to_string()),
        false => feature,
    };
    let flags = case.flags.iter().map(|flag| name(flag.trim_start_matches('-'))).map(|flag| {
        let row = passes::all_flags().find(|it| it.name.strip_prefix('-') == Some(&flag));
        or_cost(Feature::Flag(flag), row.is_some_and(|it| it.is_about_cost))
    });
    let passes = case.pipeline.passes();
    let params = passes.iter().flat_map(|pass| {
        let rows = passes::by_name(&pass.name).map_or(&[][..], |it| it.params);
        pass.params.iter().flat_map(|it| it.split(';')).map(move |param| {
            let is_about_cost =
                rows.iter().any(|it| it.is_about_cost && it.values.contains(&param));
            or_cost(Feature::Parameter(name(param)), is_about_cost)
        })
    });
    // A plugin's pass is blamed by the name of its class.
    let is_alone = passes.len() == 1 && passes::by_name(culprit).is_none();
    let others = passes.iter().filter(|pass| pass.name != culprit && !is_alone);
    flags.chain(params).chain(others.map(|pass| Feature::Pass(pass.name.to_string()))).collect()
}

/// The features of the program, both as written and as the blamed pass was given it, and of its fault.
pub(crate) fn of_program(FailingCase { case, found }: &FailingCase) -> BTreeSet<Feature> {
    let mut features = BTreeSet::from_iter(bad_use(found));
    for module in [&case.program, &found.before].into_iter().filter_map(|it| it.module().ok()) {
        features.extend(insts(module).flat_map(|inst| of_inst(module, inst)));
        let is_irreducible = |(_, function)| Analyses::new(function).is_irreducible();
        features.extend(module.definitions().any(is_irreducible).then_some(Feature::Irreducible));
    }
    if let Some((input, module)) = found.violation.input.as_ref().zip(case.program.module().ok()) {
        features.extend(run::of_values(module, input));
    }
    features
}

/// What only a reduced case tells by its run.
pub(crate) fn of_run(FailingCase { case, found }: &FailingCase) -> Vec<Feature> {
    let both = found.violation.input.as_ref().zip(case.program.module().ok());
    both.into_iter().flat_map(|(input, module)| run::of_course(module, input)).collect()
}

fn insts(module: &Module) -> impl Iterator<Item = &Inst> {
    module.functions.iter().flat_map(Function::insts).map(|(_, inst)| inst)
}

fn of_inst(module: &Module, inst: &Inst) -> Vec<Feature> {
    let flags = (inst.flags - EVERYDAY_FLAGS).iter_names().map(|(name, flag)| {
        Feature::InstFlag(match Flags::FAST.contains(flag) {
            true => "fast-math".to_owned(),
            false => name.to_lowercase(),
        })
    });
    let mut features = Vec::from_iter(flags.chain(operation(inst)));
    for attached in inst.metadata.iter().filter(|it| it.kind != "dbg") {
        let property = |item: &Md| match item {
            Md::Ref(id) => module.metadata.get(id)?.name(),
            _ => None,
        };
        let names = match module.metadata.get(&attached.node) {
            Some(id) if attached.kind == "llvm.loop" => {
                id.items.iter().filter_map(property).collect()
            }
            _ => vec![attached.kind.as_str()],
        };
        features.extend(names.into_iter().map(|name| Feature::Metadata(name.to_owned())));
    }
    features
}

/// The sort of `inst`, unless nearly every loop has that sort.
fn operation(inst: &Inst) -> Option<Feature> {
    use BinOp::*;
    let (operation, barrier) = (
        |sort: &str| Feature::Operation(sort.to_owned()),
        |sort: &str| Feature::Barrier(sort.to_owned()),
    );
    Some(match &inst.op {
        Op::Binary { op: UDiv | SDiv | URem | SRem, .. } => operation("division"),
        Op::Binary { lhs, .. } | Op::FCmp { lhs, .. }
            if matches!(lhs.ty.scalar(), Type::Float(_)) =>
        {
            operation("floats")
        }
        Op::Load { access, .. } | Op::Store { access, .. }
            if access.volatile || access.ordering.is_some() =>
        {
            barrier("ordered access")
        }
        Op::Call(call) => operation(
            intrinsic_family(call.callee_name()?).filter(|it| !EVERYDAY_CALLS.contains(it))?,
        ),
        Op::Freeze(_) | Op::Switch { .. } => operation(inst.op.opcode()),
        Op::Invoke { .. }
        | Op::IndirectBr { .. }
        | Op::CallBr { .. }
        | Op::AtomicRmw { .. }
        | Op::CmpXchg { .. } => barrier(inst.op.opcode()),
        _ => return None,
    })
}

/// Where the use stands that breaks LCSSA form or dominance. A pass rewires phis in other code than it
/// writes instructions in.
fn bad_use(Found { violation, after, .. }: &Found) -> Option<Feature> {
    let (Kind::Lcssa | Kind::InvalidIr, [value], [_, block]) =
        (violation.kind, &violation.marks.values[..], &violation.marks.blocks[..])
    else {
        return None;
    };
    let is_outside_phi = |function: &Function| {
        let is_value = |operand: &&Operand| {
            operand.as_local().map(|it| function.local_label(it).to_string()).as_ref()
                == Some(value)
        };
        let insts = function.block_by_label(block).map_or(&[][..], |it| &function.blocks[it].insts);
        insts.iter().any(|it| !it.op.is_phi() && it.op.operands().iter().any(is_value))
    };
    let mut functions = after.as_ref()?.module().ok()?.functions.iter();
    let is_blamed = |it: &Function| violation.function.as_ref().is_none_or(|name| *name == it.name);
    Some(match functions.any(|it| is_blamed(it) && is_outside_phi(it)) {
        true => Feature::BadUseOutsidePhi,
        false => Feature::BadUseInPhi,
    })
}

/// `masked` for `llvm.masked.load.v4i32`.
fn intrinsic_family(name: &str) -> Option<&str> {
    name.strip_prefix("llvm.")?.trim_start_matches("experimental.").split('.').next()
}

/// The stems of the names that `after` has and `before` lacks. LLVM names a new value for the code that
/// makes it, as in `%x.promoted`, so they tell that code apart even where it cannot be traced.
pub(crate) fn written(before: &Program, after: Option<&Program>) -> BTreeSet<String> {
    let stems = |program: Option<&Program>| {
        let mut stems = BTreeSet::new();
        for function in program.and_then(|it| it.module().ok()).iter().flat_map(|it| &it.functions)
        {
            let labels = function.labels();
            let names = labels.blocks.iter().chain(&labels.locals).chain([&function.name]);
            let parts = names.flat_map(|name| name.split(|c: char| !c.is_alphabetic()));
            stems.extend(parts.filter(|part| !part.is_empty()).map(str::to_owned));
        }
        stems
    };
    &stems(after) - &stems(Some(before))
}

/// The opcodes of the instructions that only one of `before` and `after` has, with a `-` or a `+`.
pub(crate) fn edited(before: &Program, after: Option<&Program>) -> BTreeSet<String> {
    let Some(after) = after else { return BTreeSet::new() };
    let [old, new] = [before, after].map(|program| {
        BTreeSet::from_iter(program.text().lines().filter_map(|line| line.strip_prefix("  ")))
    });
    let opcode = |sign: char, line: &str| {
        let mut words = line.split_whitespace().skip(if line.starts_with('%') { 2 } else { 0 });
        Some(format!("{sign}{}", words.next().filter(|it| it.chars().all(char::is_alphabetic))?))
    };
    let removed = old.difference(&new).filter_map(|line| opcode('-', line));
    removed.chain(new.difference(&old).filter_map(|line| opcode('+', line))).collect()
}

/// The opcodes and predicates of `program`, and the shape of its loops.
pub(crate) fn outline(program: &Program) -> BTreeSet<String> {
    let Ok(module) = program.module() else { return BTreeSet::new() };
    let opcode = |inst: &Inst| match &inst.op {
        Op::ICmp { pred, .. } => format!("icmp {pred:?}"),
        other => other.opcode().to_owned(),
    };
    let mut outline: BTreeSet<String> = insts(module).map(opcode).collect();
    for (_, function) in module.definitions() {
        let Analyses { cfg, loops, .. } = &Analyses::new(function);
        outline.insert(format!("loops {}", loops.len()));
        outline.extend(loops.iter().map(|(id, it)| {
            format!("depth {} exits {}", it.depth, loops.exit_edges(id, cfg).len())
        }));
    }
    outline
}

#[cfg(test)]
mod tests {
    use super::*;
    use backedge_ir::Input;
    use backedge_oracle::{Marks, Symptom, Violation};

    fn program(body: &str) -> Program {
        Program::from_text(format!(
            "define void @f() {{\ne:\n br label %h\nh:\n %i = phi i8 [ 1, %e ], [ %n, %h ]\n  {body}\n \
             %n = add i8 %i, 1\n %c = icmp ult i8 %n, 3\n br i1 %c, label %h, label %x\nx:\n ret void\n}}"
        ))
    }

    fn features(passes: &str, body: &str) -> Vec<String> {
        let input = Some(Input::call("f", Vec::new()));
        let found = Found {
            violation: Violation {
                input,
                ..Violation::new(Kind::Miscompile, "p", Symptom::Exit, "")
            },
            before: program(body),
            after: None,
            probed: None,
            probe_flags: Vec::new(),
            is_confirmed_hang: false,
        };
        let pipeline = passes.parse().unwrap();
        let case = Case { program: program(body), inputs: Vec::new(), pipeline, flags: Vec::new() };
        let all = &of_command(&case, "p") | &of_program(&FailingCase { case, found });
        all.iter().map(Feature::to_string).collect()
    }

    #[test]
    fn everyday_arithmetic_is_no_feature() {
        for body in ["", "%a = mul nsw i8 %i, 3", "%a = xor i8 %i, 1"] {
            assert_eq!(features("p", body), [""; 0]);
        }
    }

    #[test]
    fn all_that_is_unusual_is_one() {
        assert_eq!(features("p", "%a = urem i8 %i, 3"), ["division"]);
        assert_eq!(
            features("q,p<n=2>", "%a = udiv exact i8 %i, 1"),
            ["the pass q", "<n>", "exact", "division"]
        );
        assert_eq!(features("p", "%a = add nuw i8 %i, -1"), ["unused poison from a wrap flag"]);
    }

    #[test]
    fn a_bad_use_is_told_by_whether_only_a_phi_has_it() {
        let place = |value: &str| {
            let marks = Marks {
                values: vec![value.into()],
                blocks: vec!["h".into(); 2],
                ..Marks::default()
            };
            let violation =
                Violation { marks, ..Violation::new(Kind::Lcssa, "p", Symptom::Exit, "") };
            let (probed, probe_flags, is_confirmed_hang) = Default::default();
            let (before, after) = (program(""), Some(program("%q = phi i8 [ 0, %e ], [ %q, %h ]")));
            bad_use(&Found { violation, before, after, probed, probe_flags, is_confirmed_hang })
        };
        assert_eq!(
            [place("q"), place("n")],
            [Some(Feature::BadUseInPhi), Some(Feature::BadUseOutsidePhi)]
        );
    }

    #[test]
    fn only_the_new_parts_of_names_count_as_written() {
        let after = program("%i.promoted2 = add i8 %i, 0");
        assert_eq!(written(&program(""), Some(&after)), ["promoted".to_owned()].into());
        assert_eq!(edited(&program(""), Some(&after)), ["+add".to_owned()].into());
    }
}
