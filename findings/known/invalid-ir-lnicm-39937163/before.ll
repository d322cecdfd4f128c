define void @kernel(ptr %p, i1 %c) {
entry:
  br label %outer

outer:                                            ; preds = %outer.latch, %entry
  %iv = phi float [ 0.000000e+00, %entry ], [ %phi, %outer.latch ]
  br label %inner

inner:                                            ; preds = %inner, %outer
  store i32 0, ptr %p, align 4
  br i1 %c, label %outer.latch, label %inner

outer.latch:                                      ; preds = %inner
  %phi = phi float [ 0.000000e+00, %inner ]
  br label %outer
}
