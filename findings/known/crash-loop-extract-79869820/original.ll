; RUN: opt -passes='loop-extract,function(loop(loop-reduce)),loop-extract' -disable-output %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i64 @kernel(i32 noundef %n, i1 noundef %flag, i32 noundef %n2, i1 noundef %flag2) nounwind "target-cpu"="x86-64" !prof !1 {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %i5, %node9 ]
  %prev = phi i64 [ 13, %entry ], [ %prev5, %node9 ]
  %hash = phi i64 [ 1, %entry ], [ %hash9, %node9 ]
  %result = phi i64 [ 0, %entry ], [ %xor, %node9 ]
  %hash2 = phi i32 [ 1, %entry ], [ %hash10, %node9 ]
  %turn = phi i32 [ 0, %entry ], [ %turn24, %node9 ]
  %turn2 = phi i32 [ 0, %entry ], [ %turn25, %node9 ]
  %turn3 = phi i32 [ 0, %entry ], [ %turn26, %node9 ]
  %turn4 = phi i32 [ 0, %entry ], [ %turn27, %node9 ]
  %turn5 = phi i32 [ 0, %entry ], [ %turn28, %node9 ]
  %i.next = add nuw i32 %i, 1
  %trunc = trunc i32 %i to i16
  %trunc2 = trunc i32 %n to i16
  %more = icmp samesign ne i16 %trunc, %trunc2
  br i1 %more, label %body, label %exit, !prof !0

body:
  %sext = sext i32 %i to i64
  %udiv = udiv i64 %sext, 2
  %add = add nuw i64 %prev, %udiv
  %add2 = add nuw i64 %hash, %add
  br label %node

node:
  %hash3 = phi i32 [ %hash2, %body ], [ %add7, %node6 ]
  %turn6 = phi i32 [ %turn, %body ], [ %turn15, %node6 ]
  %turn7 = phi i32 [ %turn2, %body ], [ %turn17, %node6 ]
  %turn8 = phi i32 [ %turn3, %body ], [ %turn16, %node6 ]
  %turn9 = phi i32 [ %turn4, %body ], [ %turn18, %node6 ]
  %hash4 = phi i64 [ %add2, %body ], [ %hash6, %node6 ]
  %i2 = phi i32 [ %i.next, %body ], [ %i3, %node6 ]
  %turn10 = phi i32 [ %turn5, %body ], [ %add8, %node6 ]
  %prev2 = phi i64 [ %udiv, %body ], [ %prev3, %node6 ]
  %mul = mul i32 %hash3, 3
  %cmp = icmp eq i32 %mul, 1
  br i1 %cmp, label %node7, label %node2

node2:
  %turn11 = phi i32 [ %turn6, %node ], [ %add3, %node2 ], [ %add3, %node3 ]
  %turn12 = phi i32 [ %turn7, %node ], [ %turn12, %node2 ], [ %add4, %node3 ]
  %add3 = add nuw i32 %turn11, 1
  %cmp2 = icmp samesign slt i32 %add3, 3
  br i1 %cmp2, label %node2, label %node3

node3:
  %add4 = add nuw i32 %turn12, 1
  %cmp3 = icmp samesign slt i32 %add4, 1
  br i1 %cmp3, label %node2, label %node4

node4:
  %turn13 = phi i32 [ %turn9, %node3 ], [ %add5, %node4 ]
  %add5 = add nuw i32 %turn13, 1
  %cmp4 = icmp samesign slt i32 %add5, %n
  br i1 %cmp4, label %node4, label %node5

node5:
  %hash5 = phi i32 [ %mul, %node4 ], [ %add9, %node8 ], [ %add9, %node8 ]
  %turn14 = phi i32 [ %turn10, %node4 ], [ %turn20, %node8 ], [ %turn20, %node8 ]
  %hash6 = phi i64 [ %hash4, %node4 ], [ %hash8, %node8 ], [ %hash8, %node8 ]
  %i3 = phi i32 [ %i2, %node4 ], [ %i4, %node8 ], [ %i4, %node8 ]
  %prev3 = phi i64 [ %prev2, %node4 ], [ %prev4, %node8 ], [ %prev4, %node8 ]
  %turn15 = phi i32 [ %add3, %node4 ], [ %turn21, %node8 ], [ %turn21, %node8 ]
  %turn16 = phi i32 [ %turn8, %node4 ], [ %add10, %node8 ], [ %add10, %node8 ]
  %turn17 = phi i32 [ %add4, %node4 ], [ %turn22, %node8 ], [ %turn22, %node8 ]
  %turn18 = phi i32 [ %add5, %node4 ], [ %turn23, %node8 ], [ %turn23, %node8 ]
  %mul2 = mul i32 %hash5, 3
  %add6 = add nuw i32 %mul2, 4
  br i1 %flag, label %node9, label %node6

node6:
  %mul3 = mul i32 %add6, 3
  %add7 = add nuw i32 %mul3, 5
  %add8 = add nuw i32 %turn14, 1
  %cmp5 = icmp samesign slt i32 %add8, %n2
  br i1 %cmp5, label %node, label %node7

node7:
  %hash7 = phi i32 [ %mul, %node ], [ %add7, %node6 ]
  %turn19 = phi i32 [ %turn8, %node ], [ %turn16, %node6 ]
  %hash8 = phi i64 [ %hash4, %node ], [ %hash6, %node6 ]
  %i4 = phi i32 [ %i2, %node ], [ %i3, %node6 ]
  %turn20 = phi i32 [ %turn10, %node ], [ %add8, %node6 ]
  %prev4 = phi i64 [ %prev2, %node ], [ %prev3, %node6 ]
  %turn21 = phi i32 [ %turn6, %node ], [ %turn15, %node6 ]
  %turn22 = phi i32 [ %turn7, %node ], [ %turn17, %node6 ]
  %turn23 = phi i32 [ %turn9, %node ], [ %turn18, %node6 ]
  br i1 %flag2, label %node8, label %node8

node8:
  %mul4 = mul i32 %hash7, 3
  %add9 = add nuw i32 %mul4, 7
  call void @observe(i32 %add9)
  %add10 = add nuw i32 %turn19, 1
  switch i32 %turn19, label %node9 [
    i32 0, label %node5
    i32 1, label %node5
    i32 3, label %node9
  ]

node9:
  %hash9 = phi i64 [ %hash6, %node5 ], [ %hash8, %node8 ], [ %hash8, %node8 ]
  %hash10 = phi i32 [ %add6, %node5 ], [ %add9, %node8 ], [ %add9, %node8 ]
  %i5 = phi i32 [ %i3, %node5 ], [ %i4, %node8 ], [ %i4, %node8 ]
  %prev5 = phi i64 [ %prev3, %node5 ], [ %prev4, %node8 ], [ %prev4, %node8 ]
  %turn24 = phi i32 [ %turn15, %node5 ], [ %turn21, %node8 ], [ %turn21, %node8 ]
  %turn25 = phi i32 [ %turn17, %node5 ], [ %turn22, %node8 ], [ %turn22, %node8 ]
  %turn26 = phi i32 [ %turn16, %node5 ], [ %add10, %node8 ], [ %add10, %node8 ]
  %turn27 = phi i32 [ %turn18, %node5 ], [ %turn23, %node8 ], [ %turn23, %node8 ]
  %turn28 = phi i32 [ %turn14, %node5 ], [ %turn20, %node8 ], [ %turn20, %node8 ]
  %zext = zext i32 %hash10 to i64
  %mul5 = mul nuw i64 %hash9, 31
  %xor = xor i64 %mul5, %zext
  br label %loop

exit:
  ret i64 %result
}

declare void @observe(i32)

!0 = !{!"branch_weights", i32 950, i32 50}
!1 = !{!"function_entry_count", i64 1000}
