; A triangular nest: the inner bound is a constant only once the outer loop is unrolled.
declare void @cell(i32, i32)

define void @triangle() {
entry:
  br label %row

row:
  %r = phi i32 [ 1, %entry ], [ %r.next, %row.end ]
  br label %col

col:
  %c = phi i32 [ 0, %row ], [ %c.next, %col ]
  call void @cell(i32 %r, i32 %c)
  %c.next = add nuw nsw i32 %c, 1
  %more.cols = icmp ne i32 %c.next, %r
  br i1 %more.cols, label %col, label %row.end

row.end:
  %r.next = add nuw nsw i32 %r, 1
  %more.rows = icmp ult i32 %r.next, 5
  br i1 %more.rows, label %row, label %done

done:
  ret void
}
