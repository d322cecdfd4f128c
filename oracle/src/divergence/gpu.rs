//! What makes a value differ between lanes, on each GPU target.

use super::Spread;
use backedge_ir::{Function, Module, Op, Operand, Param, Type};

/// A target whose threads run in groups, as data. Intrinsics are named by a prefix.
pub(super) struct Gpu {
    /// How its triples start.
    architecture: &'static str,
    /// The calling convention of a kernel, whose arguments are the same in every lane.
    kernel: &'static str,
    /// How its own intrinsics start.
    intrinsics: &'static str,
    /// Those that say which lane this is.
    lane_ids: &'static [&'static str],
    /// Those that give all lanes one answer, whatever their arguments.
    broadcasts: &'static [&'static str],
    /// Whether LLVM takes a generic intrinsic of uniform arguments to be uniform.
    trusts_intrinsics: bool,
}

const GPUS: &[Gpu] = &[
    Gpu {
        architecture: "amdgcn",
        kernel: "amdgpu_kernel",
        intrinsics: "llvm.amdgcn.",
        lane_ids: &["workitem.id.", "mbcnt."],
        broadcasts: &["readfirstlane", "readlane", "ballot", "icmp", "fcmp", "workgroup.id."],
        trusts_intrinsics: true,
    },
    Gpu {
        architecture: "nvptx",
        kernel: "ptx_kernel",
        intrinsics: "llvm.nvvm.",
        lane_ids: &["read.ptx.sreg.tid.", "read.ptx.sreg.laneid"],
        broadcasts: &[],
        trusts_intrinsics: false,
    },
];

/// The generic and the private address space of both targets: one address, but a cell for each lane.
const PER_LANE_SPACES: [u32; 2] = [0, 5];

/// How a result depends on the lane.
pub(super) enum Source {
    /// As much as its operands do, and at least this much.
    AtLeast(Spread),
    /// Not at all.
    Broadcast,
}

impl Gpu {
    pub fn of(module: &Module) -> Option<&'static Gpu> {
        let triple = module.triple.as_deref()?;
        GPUS.iter().find(|gpu| triple.starts_with(gpu.architecture))
    }

    pub fn parameter(&self, function: &Function, param: &Param) -> Spread {
        let is_kernel = function.ret_attrs.has(self.kernel);
        let is_scalar_register = self.trusts_intrinsics && param.attrs.has("inreg");
        if is_kernel || is_scalar_register { Spread::Uniform } else { Spread::Unknown }
    }

    pub fn source(&self, function: &Function, op: &Op) -> Source {
        let per_lane =
            |ptr: &Operand| matches!(ptr.ty, Type::Ptr(it) if PER_LANE_SPACES.contains(&it));
        let callee = match (op, op.call()) {
            (_, Some(call)) => call.callee_name().map_or("", |name| name.as_str()),
            (Op::Load { ptr, access, .. }, _) if per_lane(ptr) || access.ordering.is_some() => {
                return Source::AtLeast(Spread::Unknown);
            }
            (Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Other { .. }, _) => {
                return Source::AtLeast(Spread::Unknown);
            }
            _ => return Source::AtLeast(Spread::Uniform),
        };
        let own = callee.strip_prefix(self.intrinsics);
        let among =
            |names: &[&str]| own.is_some_and(|own| names.iter().any(|it| own.starts_with(it)));
        if among(self.broadcasts) {
            Source::Broadcast
        } else if among(self.lane_ids) && !has_fixed_shape(function) {
            Source::AtLeast(Spread::Divergent)
        } else if own.is_none() && callee.starts_with("llvm.") && self.trusts_intrinsics {
            Source::AtLeast(Spread::Uniform)
        } else {
            Source::AtLeast(Spread::Unknown)
        }
    }
}

/// Whether the kernel says that its groups have one lane, so that nothing can diverge.
pub(super) fn has_one_lane(function: &Function) -> bool {
    let most =
        function.attrs.text("amdgpu-flat-work-group-size").and_then(|it| it.rsplit(',').next());
    let shapes = ["nvvm.maxntid", "nvvm.reqntid"].map(|name| function.attrs.text(name));
    most.into_iter()
        .chain(shapes.into_iter().flatten())
        .any(|it| it.split(',').all(|n| n.trim() == "1"))
}

/// Whether the shape of a group is prescribed, in which case a lane's id may be constant in some dimension.
fn has_fixed_shape(function: &Function) -> bool {
    function.metadata.iter().any(|it| it.kind == "reqd_work_group_size")
}
