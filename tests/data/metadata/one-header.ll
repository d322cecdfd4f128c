; Only the inner loop promises progress, and the outer loop's header is empty.
declare i1 @again()
declare i1 @busy()

define void @spin() {
entry:
  br label %wait

wait:
  br label %delay

delay:
  %b = call i1 @busy()
  br i1 %b, label %delay, label %check, !llvm.loop !0

check:
  %a = call i1 @again()
  br i1 %a, label %wait, label %done

done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
