//! What is unusual about the source's run on the failing input.
//!
//! A missing check runs no code of its own, so two of them in one transform differ only in what they let
//! through. That is often a matter of values, and not of the program's text.

use crate::reduce::observe;
use backedge_finding::Feature;
use backedge_interp::{Machine, Observer, Options, Outcome, Scalar};
use backedge_ir::{Analyses, BlockId, Flags, FuncId, Input, InstRef, Layout, Module, Op};
use std::collections::{BTreeMap, BTreeSet};

/// Half the range of the narrowest counter.
const MANY_ITERATIONS: u64 = 127;

/// The features of the values that the run computes and accesses, which few cases of any size have.
pub(super) fn of_values(module: &Module, input: &Input) -> impl Iterator<Item = Feature> {
    let values = Values::of(module, input);
    let features =
        [(values.wraps, Feature::UnusedPoison), (values.overlap_partly(), Feature::PartialOverlap)];
    features.into_iter().filter_map(|(holds, feature)| holds.then_some(feature))
}

/// The features that only a reduced case tells by its run: nearly any case may have them, but few need to.
pub(super) fn of_course(module: &Module, input: &Input) -> impl Iterator<Item = Feature> {
    let mut edges = Edges::default();
    let outcome = Machine::new(module).observe(input, &Options::default(), &mut edges).outcome;
    let visited = BTreeSet::from_iter(edges.0.keys().map(|&(function, _, to)| (function, to)));
    let skips_loop = module.definitions().any(|(id, function)| {
        let is_entered = visited.range((id, BlockId::ENTRY)..).next().is_some_and(|it| it.0 == id);
        is_entered
            && Analyses::new(function)
                .loops
                .iter()
                .any(|(_, it)| !visited.contains(&(id, it.header)))
    });
    let is_long = edges.0.values().any(|&count| count >= MANY_ITERATIONS);
    let features = [
        (is_long && outcome == Outcome::Returned, Feature::LongRun),
        (outcome == Outcome::Endless, Feature::EndlessRun),
        (skips_loop, Feature::SkippedLoop),
        (Values::of(module, input).has_poison, Feature::Poison),
    ];
    features.into_iter().filter_map(|(holds, feature)| holds.then_some(feature))
}

/// How often each edge is taken.
#[derive(Default)]
struct Edges(BTreeMap<(FuncId, BlockId, BlockId), u64>);

impl Observer for Edges {
    fn edge(&mut self, function: FuncId, from: BlockId, to: BlockId) {
        *self.0.entry((function, from, to)).or_default() += 1;
    }
}

struct Values<'a> {
    module: &'a Module,
    layout: Layout,
    has_poison: bool,
    /// Whether an `nsw` or an `nuw` turns values into poison.
    wraps: bool,
    /// Whether it is ever written, for each range of addresses that is accessed.
    accesses: BTreeMap<(u128, u128), bool>,
}

impl<'a> Values<'a> {
    fn of(module: &'a Module, input: &Input) -> Values<'a> {
        let (layout, accesses) = (Layout::of(module), BTreeMap::new());
        let has_poison = input.args.iter().any(|it| it.value == backedge_ir::Value::Poison);
        let mut values = Values { module, layout, has_poison, wraps: false, accesses };
        Machine::new(module).observe(input, &observe::options(), &mut values);
        values
    }

    /// Whether a store and another access share some of their bytes, but not all.
    fn overlap_partly(&self) -> bool {
        let (mut accessed_to, mut written_to) = (0, 0);
        self.accesses.iter().any(|(&(start, end), &is_written)| {
            let overlaps = start < if is_written { accessed_to } else { written_to };
            accessed_to = accessed_to.max(end);
            written_to = written_to.max(if is_written { end } else { 0 });
            overlaps
        })
    }
}

impl Observer for Values<'_> {
    fn wants_instructions(&self) -> bool {
        true
    }

    fn instruction(
        &mut self,
        id: FuncId,
        at: InstRef,
        operands: &[Scalar],
        result: Option<Scalar>,
    ) {
        let inst = self.module.functions[id].inst(at);
        let is_poison = result.is_some_and(|it| it.poison);
        self.has_poison |= is_poison;
        let (ty, address, is_store) = match (&inst.op, operands) {
            (Op::Load { ty, .. }, [address]) => (ty, address.bits, false),
            (Op::Store { value, .. }, [_, address]) => (&value.ty, address.bits, true),
            (Op::Binary { .. }, _) if inst.flags.intersects(Flags::NSW | Flags::NUW) => {
                return self.wraps |= is_poison && !operands.iter().any(|it| it.poison);
            }
            _ => return,
        };
        if let Some(size) = self.layout.store_size(ty) {
            *self.accesses.entry((address, address + u128::from(size))).or_default() |= is_store;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The features of a loop with `body`, which goes on while `test` holds, behind a branch on `guard`.
    fn features(guard: &str, body: &str, test: &str) -> Vec<Feature> {
        let module = backedge_ir::parse(&format!(
            "@a = global [8 x i8] zeroinitializer
             define void @f() {{
             e: br i1 {guard}, label %h, label %x
             h: %i = phi i8 [ 1, %e ], [ %n, %h ]
                %p = getelementptr i8, ptr @a, i8 %i
                {body}
                %n = add i8 %i, 1
                %c = icmp {test}
                br i1 %c, label %h, label %x
             x: ret void
             }}"
        ))
        .unwrap();
        let input = Input::call("f", Vec::new());
        of_values(&module, &input).chain(of_course(&module, &input)).collect()
    }

    fn of_body(body: &str) -> Vec<Feature> {
        features("true", body, "ult i8 %n, 3")
    }

    #[test]
    fn poison_is_told_by_what_made_it() {
        assert_eq!(of_body("%a = add nuw i8 %i, 1"), []);
        assert_eq!(of_body("%a = add nuw i8 %i, -1"), [Feature::UnusedPoison, Feature::Poison]);
        assert_eq!(of_body("%a = shl i8 %i, 8"), [Feature::Poison]);
    }

    #[test]
    fn an_overlap_counts_if_it_is_partial_and_one_side_writes() {
        assert_eq!(of_body("store i16 0, ptr %p, align 1"), [Feature::PartialOverlap]);
        assert_eq!(
            of_body("%v = load i32, ptr @a, align 1\n store i8 0, ptr %p"),
            [Feature::PartialOverlap]
        );
        assert_eq!(of_body("%v = load i16, ptr %p, align 1"), []);
        assert_eq!(of_body("%v = load i8, ptr %p\n store i8 0, ptr %p"), []);
    }

    #[test]
    fn a_loop_may_be_skipped_or_long_or_endless() {
        assert_eq!(features("false", "", "ne i8 %n, 4"), [Feature::SkippedLoop]);
        assert_eq!(features("true", "", "ne i8 %n, 4"), []);
        assert_eq!(features("true", "", "ne i8 %n, 0"), [Feature::LongRun]);
        assert_eq!(features("true", "", "uge i8 %n, 0"), [Feature::EndlessRun]);
    }
}
