define void @kernel(ptr %p, i1 %c) {
entry:
  %phi = phi float [ 0.000000e+00, %entry ]
  store i32 0, ptr %p, align 4
  br label %outer

outer:                                            ; preds = %outer.latch, %entry
  br label %inner

inner:                                            ; preds = %inner, %outer
  br i1 %c, label %outer.latch, label %inner

outer.latch:                                      ; preds = %inner
  br label %outer
}
