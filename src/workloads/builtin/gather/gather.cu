#include "workloads/builtin/gather/gather.hpp"
#include "workloads/builtin/vectors.cuh"

namespace cowatt::gather {

extern "C" __global__ void __launch_bounds__(kThreads) pick(Arguments args) {
  const std::size_t i = first_item(kThreads, 1);
  const uint4 at = __ldcs(reinterpret_cast<const uint4*>(args.indices) + i);
  store4(args.out, i,
         {__ldcg(args.table + at.x), __ldcg(args.table + at.y), __ldcg(args.table + at.z),
          __ldcg(args.table + at.w)});
}

}  // namespace cowatt::gather
