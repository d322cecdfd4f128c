define void @kernel(i1 %c) {
entry:
  br label %outer

outer:                                            ; preds = %outer.latch, %entry
  br label %middle

middle:                                           ; preds = %inner2, %outer
  br label %inner

inner:                                            ; preds = %inner, %middle
  br i1 %c, label %inner, label %inner2

inner2:                                           ; preds = %inner2.latch, %inner
  br i1 %c, label %middle, label %inner2.latch

inner2.latch:                                     ; preds = %inner2
  br i1 %c, label %inner2, label %outer.latch

outer.latch:                                      ; preds = %inner2.latch
  br label %outer
}
