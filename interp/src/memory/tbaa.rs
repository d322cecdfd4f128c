//! Type-based alias metadata: which pairs of `!tbaa` tags claim never to touch the same bytes.

use backedge_ir::{Md, MdId, Module};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// For each chunk of an object, the bytes that were read and written under each tag.
pub(super) type History = FxHashMap<usize, SmallVec<[Use; 1]>>;

#[derive(Debug)]
pub(super) struct Use {
    pub tag: MdId,
    pub read: u64,
    pub written: u64,
}

/// A path through the type graph is cut off here, since hand-written metadata can have cycles.
const MAX_DEPTH: usize = 256;

struct Tag {
    base: MdId,
    access: MdId,
    offset: u128,
}

/// Whether accesses with these tags must not overlap. Tags that make no sense claim nothing.
pub(super) fn are_disjoint(module: &Module, a: MdId, b: MdId) -> bool {
    let (Some(a), Some(b)) = (tag(module, a), tag(module, b)) else { return false };
    let ancestors: Vec<MdId> = path(module, a.access, 0).map(|(ty, _)| ty).collect();
    let Some((common, _)) = path(module, b.access, 0).find(|(ty, _)| ancestors.contains(ty)) else {
        return false;
    };
    let may_enclose = |outer: &Tag, inner: &Tag| {
        if outer.base == outer.access && outer.access == common {
            return Some(true);
        }
        let (ty, offset) = path(module, outer.base, outer.offset).find(|it| it.0 == inner.base)?;
        Some(offset == inner.offset || ty == outer.access || inner.base == inner.access)
    };
    may_enclose(&a, &b).or_else(|| may_enclose(&b, &a)) != Some(true)
}

fn tag(module: &Module, id: MdId) -> Option<Tag> {
    match &module.metadata.get(&id)?.items[..] {
        [Md::String(_), ..] => Some(Tag { base: id, access: id, offset: 0 }),
        &[Md::Ref(base), Md::Ref(access), Md::Value(ref offset), ..] => {
            // A type without a name is in the size-aware format, which is not understood.
            module.metadata.get(&access)?.name()?;
            Some(Tag { base, access, offset: offset.as_unsigned()? })
        }
        _ => None,
    }
}

/// The types from `start` to the root, each the field or parent at the offset that is left.
fn path(module: &Module, start: MdId, offset: u128) -> impl Iterator<Item = (MdId, u128)> {
    let next = |&(ty, offset): &(MdId, u128)| {
        let fields = module.metadata.get(&ty)?.items.get(1..)?.chunks(2);
        fields.rev().find_map(|field| match field {
            [Md::Ref(ty)] => Some((*ty, offset)),
            [Md::Ref(ty), Md::Value(at)] => Some((*ty, offset.checked_sub(at.as_unsigned()?)?)),
            _ => None,
        })
    };
    std::iter::successors(Some((start, offset)), next).take(MAX_DEPTH)
}
