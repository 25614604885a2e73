.globl __runCodelet_AddHalvesInAssembly
__runCodelet_AddHalvesInAssembly:
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  ld32 $m2, $mvertex_base, 2
  ld32 $m3, $mvertex_base, 3
  shr $m3, $m3, 1
  add $m3, $m3, -1
1:
  ld32step $a0, $mzero, $m0+=, 1
  ld32step $a1, $mzero, $m1+=, 1
  f16v2add $a0, $a0, $a1
  st32step $a0, $mzero, $m2+=, 1
  brnzdec $m3, 1b
  exitz $mzero

.globl __runCodelet_ThroughQuartersInAssembly
__runCodelet_ThroughQuartersInAssembly:
  ld32 $m0, $mvertex_base, 0
  ld32 $a0, $mvertex_base, 1
  uput $FP_NFMT, $a0
  ld32 $a0, $m0, 0
  f16v2tof8 $a0, $a0
  f8v2tof16 $a0, $a0
  st32 $a0, $m0, 0
  exitz $mzero
