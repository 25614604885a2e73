// Adds q_grad[x] · s[y] to the gradient of each non-zero (x, y) that a bucket holds of one region.
// The supervisor searches the bucket, and each worker takes a run of a subgroup's non-zeros.
// docs/sparse.md describes the meta-info, which this code trusts.
#include <poplar/StackSizeDefs.hpp>
#include <poplar/TileConstants.hpp>

// An instruction scales its offset by the size that it moves. So these count pointers...
#define STATE_Q_GRAD    0
#define STATE_R_GRAD    1
#define STATE_META_INFO 2
#define STATE_S         3
#define STATE_WANTED_ID 4
#define JOB_STATE       0       // A job is what the supervisor leaves on its stack for the workers.
#define JOB_GRADIENTS   1
#define JOB_RUNS        2
#define JOB_BYTES       16
// ...and these count 16-bit words.
#define STATE_ZERO_INFO 10
#define STATE_NUM_Z     11
#define GROUP_ID        0
#define GROUP_VALUES    3
#define GROUP_WORDS     4
#define GROUP_FORWARD   8       // How many entries of 5 words lie between this and the runs.
#define RUN_FIRST       0
#define RUN_TO_ROW      1
#define RUN_SKIPPED     2
#define RUN_VALUES      3

.macro FUNCTION name, context, stack=0
DEF_STACK_USAGE \stack \name
        .section .text.\name
        .align  8
        .\context
\name:
.endm

#define state     m0
#define scratch   m1
#define group     m2
#define gradients m3
#define wanted    m4
#define entry     m5

.macro SUPERVISOR type
        .globl  __runCodelet_GradW___\type
FUNCTION __runCodelet_GradW___\type, supervisor, JOB_BYTES
        setzi   $entry, clear
        runall  $entry, $state, 0
        add     $sp, $sp, -JOB_BYTES
        ld32    $wanted, $state, STATE_WANTED_ID
        ld32    $group, $state, STATE_META_INFO
        ld32    $gradients, $state, STATE_R_GRAD
        setzi   $entry, worker_\type
        st32    $state, $sp, JOB_STATE
        ldz16   $wanted, $wanted, 0
1:      ldz16   $scratch, $group, GROUP_ID
        brz     $scratch, 3f
        cmpeq   $scratch, $scratch, $wanted
        brz     $scratch, 2f
        ldz16   $scratch, $group, GROUP_FORWARD
        mul     $scratch, $scratch, 2 * 5
        add     $scratch, $scratch, 2 * (GROUP_FORWARD + 1)
        add     $scratch, $scratch, $group
        sync    TEXCH_SYNCZONE_LOCAL            // The workers may still be reading the last job.
        st32    $gradients, $sp, JOB_GRADIENTS
        st32    $scratch, $sp, JOB_RUNS
        runall  $entry, $sp, 0
2:      ldz16   $scratch, $group, GROUP_VALUES
        shl     $scratch, $scratch, 2
        add     $gradients, $gradients, $scratch
        ldz16   $scratch, $group, GROUP_WORDS
        shl     $scratch, $scratch, 1
        add     $group, $group, $scratch
        bri     1b
3:      sync    TEXCH_SYNCZONE_LOCAL
        add     $sp, $sp, JOB_BYTES
        br      $lr
.endm

// Each worker clears every sixth pair of gradients.
FUNCTION clear, worker
        get     $m0, $WSR
        and     $m0, $m0, CSR_W_WSR__CTXTID_M1__MASK
        ld32    $m1, $mvertex_base, STATE_R_GRAD
        ldz16   $m2, $mvertex_base, STATE_ZERO_INFO
        bri     2f
1:      st64    $azeros, $m1, $mzero, $m0
        add     $m0, $m0, CTXT_WORKERS
2:      cmpult  $m3, $m0, $m2
        brnz    $m3, 1b
        exitz   $mzero

#define qAt      m0
#define sAt      m1
#define bothAt   m0:1
#define qGrad    m2
#define sBase    m4
#define meta     m5
#define left     m6             // Non-zeros of the run that are not in a row that has been started.
#define columns  m7
#define qRow     m8
#define rowBytes m9
#define steps    m10
#define skipped  m11

// Each of these leaves a dot product in the accumulators. This one needs rows of whole 8-byte words.
// A bundle reads before it writes, so it multiplies what the last one loaded.
.macro WIDE multiply
        { tapack $bothAt, $qRow, $sAt, $mzero                   ; zero $a0:1 }
        { rpt   $steps, 0                                       ; zero $a2:3 }
        { ld2x64pace $a0:1, $a2:3, $bothAt+=, $mzero, 0         ; \multiply $a0:1, $a2:3 }
        { ld32  $a4, $gradients, 0                              ; \multiply $a0:1, $a2:3 }
.endm

.macro NARROW type
        mov     $qAt, $qRow
        rpt     $steps, (9f - 8f) / 8 - 1
8:
.ifc \type, half
        { ldb16step $a0, $mzero, $qAt+=, 1                      ; fnop }
        { ldb16step $a2, $mzero, $sAt+=, 1                      ; f16tof32 $a0, $a0 }
        { nop                                                   ; f16tof32 $a2, $a2 }
.else
        { ld32step $a0, $mzero, $qAt+=, 1                       ; fnop }
        { ld32step $a2, $mzero, $sAt+=, 1                       ; fnop }
.endif
        { nop                                                   ; f32mac $a0, $a2 }
9:      ld32    $a4, $gradients, 0
.endm

.macro ROWS dot:vararg
        bri     4f
1:      ldz16step $qRow, $mzero, $meta+=, 1
        ldz16step $columns, $mzero, $meta+=, 1
        mul     $qRow, $qRow, $rowBytes
        add     $qRow, $qRow, $qGrad
        sub     $columns, $columns, $skipped    // A run may start in the middle of a row, and end in one.
        shl     $skipped, $skipped, 1
        add     $meta, $meta, $skipped
        setzi   $skipped, 0
        min     $columns, $columns, $left
        sub     $left, $left, $columns
        bri     3f
        .align  8                               // For the `rpt`. Here the padding never runs.
2:      ldz16step $sAt, $mzero, $meta+=, 1
        add     $sAt, $sAt, $sBase
        \dot
        f32v2gina $a0:1, $azeros, 0             // Takes the two sums, and leaves zeros.
        f32add  $a0, $a0, $a1
        f32add  $a0, $a0, $a4
        st32step $a0, $mzero, $gradients+=, 1
3:      brnzdec $columns, 2b
4:      brnz    $left, 1b
        exitz   $mzero
.endm

.macro WORKER type, bytes, multiply
FUNCTION worker_\type, worker
        { get   $scratch, $WSR                  ; setzi $a0, 1 << CSR_W_FP_CLR__ZAACC__SHIFT }
        { and   $scratch, $scratch, CSR_W_WSR__CTXTID_M1__MASK  ; uput $FP_CLR, $a0 }
        ld32    $meta, $mvertex_base, JOB_RUNS
        ldz16step $left, $mzero, $meta+=, 1
        cmpult  $left, $scratch, $left
        brz     $left, .Lidle\@
        shl     $scratch, $scratch, 3
        add     $meta, $meta, $scratch

        ld32    $gradients, $mvertex_base, JOB_GRADIENTS
        ldz16   $scratch, $meta, RUN_FIRST
        shl     $scratch, $scratch, 2
        add     $gradients, $gradients, $scratch
        ldz16   $skipped, $meta, RUN_SKIPPED
        ldz16   $left, $meta, RUN_VALUES
        ldz16   $scratch, $meta, RUN_TO_ROW
        shl     $scratch, $scratch, 1
        add     $meta, $meta, $scratch

        ld32    $state, $mvertex_base, JOB_STATE
        ld32    $qGrad, $state, STATE_Q_GRAD
        ld32    $sBase, $state, STATE_S
        ldz16   $steps, $state, STATE_NUM_Z
        mul     $rowBytes, $steps, \bytes
        and     $scratch, $rowBytes, 7
        brnz    $scratch, .Lnarrow\@
        shr     $steps, $rowBytes, 3
        ROWS    WIDE \multiply
.Lnarrow\@:
        ROWS    NARROW \type
.Lidle\@:
        exitz   $mzero
.endm

SUPERVISOR float
WORKER float, 4, f32v2mac
SUPERVISOR half
WORKER half, 2, f16v4cmac
