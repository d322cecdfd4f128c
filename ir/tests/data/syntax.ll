; One of each piece of syntax that the parser keeps.
source_filename = "syntax.c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%outer = type { %"inner part", [2 x double] }
%"inner part" = type <{ i8, i32 }>
%hidden = type opaque

$group = comdat any

@text = private unnamed_addr constant [5 x i8] c"a\22\\\FF\00", align 1
@0 = internal thread_local(initialexec) global %outer { %"inner part" <{ i8 -1, i32 7 }>, [2 x double] [double 1.500000e+00, double 0x3FB999999999999A] }, section ".data.x", align 16
@far = external addrspace(1) global %hidden
@address = global i64 ptrtoint (ptr getelementptr inbounds ([5 x i8], ptr @text, i64 0, i64 2) to i64)
@long = global x86_fp80 0xK3FFF8000000000000000
@huge = global i256 -5
@other = alias i8, ptr @text

declare i32 @printf(ptr noundef, ...) #0
declare i32 @personality(...)
declare fastcc noundef i32 @helper(ptr byval(%outer) align 8)

define linkonce_odr i32 @"all of it"(i32 signext %0, ptr dereferenceable(8) %p, <4 x float> %v) unnamed_addr #0 comdat($group) align 2 personality ptr @personality !prof !3 {
  %slot = alloca %outer, i32 %0, align 8
  %2 = add nuw nsw i32 %0, -1
  %"a b" = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4, !range !{i32 0, i32 9}
  %old = atomicrmw add ptr %p, i32 1 monotonic, align 4
  %pair = cmpxchg weak ptr %p, i32 0, i32 1 acq_rel monotonic, align 4
  %swapped = extractvalue { i32, i1 } %pair, 1
  %sum = fadd fast <4 x float> %v, <float 1.0, float poison, float undef, float -0.0>
  %mixed = shufflevector <4 x float> %sum, <4 x float> poison, <2 x i32> zeroinitializer
  %less = fcmp nnan olt <2 x float> %mixed, zeroinitializer
  fence seq_cst
  call void asm sideeffect "nop", "~{memory}"()
  tail call i32 (ptr, ...) @printf(ptr nonnull @text, i32 %2) #0 [ "deopt"(i32 %2) ]
  switch i32 %2, label %4 [
    i32 -1, label %"the end"
    i32 3, label %"the end"
  ], !llvm.loop !0

4:
  %got = invoke fastcc i32 @helper(ptr byval(%outer) align 8 %slot)
          to label %"the end" unwind label %pad

pad:
  %thrown = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  %next = va_arg ptr %p, i32
  resume { ptr, i32 } %thrown

"the end":
  %result = phi i32 [ %got, %4 ], [ 0, %1 ], [ 0, %1 ]
  ret i32 %result
}

define void @funclets() personality ptr @personality {
entry:
  invoke void @funclets() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null, i32 64]
  catchret from %pad to label %done
done:
  ret void
}

attributes #0 = { nounwind alignstack=16 "frame-pointer"="all" "bare" }

!named = !{!1}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4, null}
!2 = !DIBasicType(name: "a, b", size: 32, flags: DIFlagPublic | DIFlagVector)
!3 = !{!"function_entry_count", i64 10}
