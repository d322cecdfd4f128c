; The loop tests an invariant condition, which depends on the lane.
target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @left(i32) nounwind
declare void @right(i32) nounwind

define amdgpu_kernel void @choose(i32 %n, i32 %mode) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %low = icmp ult i32 %lane, 2
  %trips = and i32 %n, 7
  br label %head

head:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  br i1 %low, label %one, label %other

one:
  call void @left(i32 %i)
  br label %latch

other:
  call void @right(i32 %i)
  br label %latch

latch:
  %i.next = add i32 %i, 1
  %more = icmp ult i32 %i, %trips
  br i1 %more, label %head, label %done

done:
  ret void
}
