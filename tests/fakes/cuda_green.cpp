// The fake driver's SM splits and green contexts.

#include <cstring>
#include <set>
#include <span>

#include "fakes/cuda_state.hpp"

using namespace fake;

struct CUdevResourceDesc_st : Handle {
  unsigned sms = 0;
};

struct CUgreenCtx_st : CUctx_st {};

namespace {

constexpr unsigned kGroupSms = 8;

/// Kept in the private part of a resource. The whole device is of split 0.
struct Provenance {
  int split = 0;
  unsigned piece = 0;
};

CUdevResource resource_of(unsigned sms, Provenance provenance) {
  CUdevResource resource{};
  resource.type = sms > 0 ? CU_DEV_RESOURCE_TYPE_SM : CU_DEV_RESOURCE_TYPE_INVALID;
  resource.sm.smCount = sms;
  std::memcpy(resource._internal_padding, &provenance, sizeof provenance);
  return resource;
}

Provenance provenance_of(const CUdevResource& resource) {
  require(resource.type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE,
          "not an SM resource");
  Provenance provenance;
  std::memcpy(static_cast<void*>(&provenance), resource._internal_padding, sizeof provenance);
  return provenance;
}

}  // namespace

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource* resource, CUdevResourceType type) {
  return call([&] {
    card_of(device);
    require(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE, "not SMs");
    require(!machine().has("no_green"), CUDA_ERROR_NOT_SUPPORTED);
    *resource = resource_of(machine().sms(), {});
  });
}

CUresult cuDevSmResourceSplitByCount(CUdevResource* result, unsigned* nbGroups,
                                     const CUdevResource* input, CUdevResource* remaining,
                                     unsigned useFlags, unsigned minCount) {
  return call([&] {
    static int splits = 0;
    require(provenance_of(*input).split == 0, CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION,
            "a piece of a split is split again");
    require(useFlags == 0 && minCount <= kGroupSms, CUDA_ERROR_INVALID_VALUE,
            "a split that the fake lacks");
    const unsigned offered =
        std::min<unsigned>(machine().number("groups", 15), input->sm.smCount / kGroupSms);
    if (result == nullptr) {
      *nbGroups = offered;
      return;
    }
    *nbGroups = std::min(*nbGroups, offered);
    ++splits;
    for (unsigned i = 0; i < *nbGroups; ++i) {
      result[i] = resource_of(kGroupSms, {splits, i});
    }
    if (remaining != nullptr) {
      *remaining = resource_of(input->sm.smCount - *nbGroups * kGroupSms, {splits, *nbGroups});
    }
  });
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* phDesc, CUdevResource* resources,
                                   unsigned nbResources) {
  return call([&] {
    require(nbResources > 0, CUDA_ERROR_INVALID_VALUE, "no resources");
    *phDesc = create<CUdevResourceDesc_st>("");
    std::set<unsigned> pieces;
    for (const CUdevResource& resource : std::span(resources, nbResources)) {
      const Provenance provenance = provenance_of(resource);
      require(provenance.split == provenance_of(resources[0]).split &&
                  pieces.insert(provenance.piece).second,
              CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION, "not distinct pieces of one split");
      (*phDesc)->sms += resource.sm.smCount;
    }
  });
}

CUresult cuGreenCtxCreate(CUgreenCtx* phCtx, CUdevResourceDesc desc, CUdevice dev, unsigned flags) {
  return call([&] {
    require(flags == CU_GREEN_CTX_DEFAULT_STREAM, CUDA_ERROR_INVALID_VALUE, "wrong flags");
    require(!machine().cards.at(card_of(dev)).faulted, CUDA_ERROR_ILLEGAL_ADDRESS);
    *phCtx = create<CUgreenCtx_st>("green context");
    (*phCtx)->card = card_of(dev);
    (*phCtx)->sms = static_cast<int>(use(desc).sms);
    (*phCtx)->green = true;
  });
}

CUresult cuGreenCtxDestroy(CUgreenCtx hCtx) {
  return call([&] {
    require(use(hCtx).threads == 0, CUDA_ERROR_INVALID_CONTEXT, "it is still current");
    synchronise(card_of(hCtx));
    destroy(hCtx);
  });
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx hCtx, CUdevResource* resource,
                                  CUdevResourceType type) {
  return call([&] {
    require(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE, "not SMs");
    *resource = resource_of(use(hCtx).sms, {});
  });
}

CUresult cuGreenCtxStreamCreate(CUstream* phStream, CUgreenCtx greenCtx, unsigned flags,
                                int priority) {
  return call([&] {
    require(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "wrong flags");
    require(priority <= 0, CUDA_ERROR_INVALID_VALUE, "priorities count downwards");
    *phStream = create<CUstream_st>("stream", &use(greenCtx));
  });
}

CUresult cuCtxFromGreenCtx(CUcontext* pContext, CUgreenCtx hCtx) {
  return call([&] { *pContext = &use(hCtx); });
}
