; RUN: opt -passes='function(loop-mssa(indvars),loop(indvars),loop-mssa(loop-simplifycfg),loop-mssa(lnicm<allowspeculation>,loop-simplifycfg),loop-mssa(indvars,loop-simplifycfg))' -licm-control-flow-hoisting=true -verify-each -disable-output %s

target datalayout = "e-m:e-i64:64-n32:64-S128-v256:256:256-v512:512:512"
target triple = "powerpc64le-unknown-linux-gnu"

define i64 @kernel(i64 %n, ptr noalias align 4 dereferenceable(4) %a, ptr noalias align 4 dereferenceable(16) %b, ptr noalias align 4 dereferenceable(16) %c) mustprogress "no-builtins" "target-cpu"="pwr9" {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %exit ]
  %iv = phi i64 [ 0, %entry ], [ %add2, %exit ]
  %last = phi float [ 0.0, %entry ], [ %x, %exit ]
  %over = icmp sge i64 %i, %n
  br i1 %over, label %exit2, label %body

body:
  br i1 true, label %then, label %join

then:
  %mul = mul nuw nsw i64 %i, 4
  %at = getelementptr inbounds i8, ptr %b, i64 %mul
  %v = load i32, ptr %a, align 4
  %add = add nsw i32 %v, 8
  store atomic i32 %add, ptr %at release, align 4
  br label %join

join:
  br label %loop2

loop2:
  %iv2 = phi i64 [ 0, %join ], [ %add2, %loop2 ]
  %x = phi float [ -16777216.0, %join ], [ %fadd, %loop2 ]
  %whole = call i32 @llvm.fptosi.sat.i32.f32(float %x)
  %at2 = getelementptr inbounds i8, ptr %c, i64 12
  %v2 = load i32, ptr %at2, align 4
  store i32 %v2, ptr %at2, align 4
  %fadd = fadd float %x, -0.0
  %over2 = fcmp ule float %fadd, -16777216.0
  %add2 = add nuw nsw i64 %iv2, 1
  br i1 %over2, label %exit, label %loop2

exit:
  %i.next = add nuw nsw i64 %i, 1
  br label %loop

exit2:
  %cmp = fcmp uno float %last, %last
  %pick = select i1 %cmp, float 77.0, float %last
  %bitcast = bitcast float %pick to i32
  %zext = zext i32 %bitcast to i64
  %mul2 = mul nuw nsw i64 %iv, 31
  %xor = xor i64 %mul2, %zext
  ret i64 %xor
}

declare i32 @llvm.fptosi.sat.i32.f32(float)
