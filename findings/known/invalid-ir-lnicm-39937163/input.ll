; RUN: opt -passes='function(loop-mssa(lnicm))' -licm-control-flow-hoisting=true -verify-each -disable-output %s

define void @kernel(ptr %p, i1 %c) {
entry:
  br label %outer

outer:
  %iv = phi float [ 0.0, %entry ], [ %phi, %outer.latch ]
  br label %inner

inner:
  store i32 0, ptr %p
  br i1 %c, label %outer.latch, label %inner

outer.latch:
  %phi = phi float [ 0.0, %inner ]
  br label %outer
}
