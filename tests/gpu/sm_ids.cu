/// Flags the SM that each block runs on. The block then dwells a little, so that blocks spread over
/// every SM that they may use.
extern "C" __global__ void flag_sm(unsigned* flags) {
  unsigned sm = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  if (threadIdx.x == 0) {
    atomicExch(flags + sm, 1);
  }
  for (int i = 0; i < 10; ++i) {
    __nanosleep(1000);
  }
}
