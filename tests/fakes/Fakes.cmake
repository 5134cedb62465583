# Stand-ins for NVIDIA's libraries, in fakes/ of the build folder. machine.hpp lists their settings.

add_custom_target(fakes ALL)
configure_file(fakes/nvidia-cuda-mps-control "${PROJECT_BINARY_DIR}/fakes/nvidia-cuda-mps-control"
               COPYONLY)

function(cowatt_fake name file)
  add_library(fake_${name} SHARED ${ARGN})
  target_include_directories(fake_${name} PRIVATE . "${PROJECT_SOURCE_DIR}/include")
  set_target_properties(fake_${name} PROPERTIES OUTPUT_NAME ${file} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fakes")
  add_dependencies(fakes fake_${name})
endfunction()

if(COWATT_HAVE_NVML)
  cowatt_fake(nvml nvidia-ml fakes/machine.cpp fakes/nvml.cpp)
  target_sources(fake_nvml PRIVATE fakes/nvml_settings.cpp)
  target_compile_definitions(fake_nvml PRIVATE COWATT_CLOCK_CONTROL=$<BOOL:${COWATT_CLOCK_CONTROL}>)
  target_include_directories(fake_nvml SYSTEM PRIVATE "${COWATT_NVML_INCLUDE}")
endif()

if(COWATT_HAVE_CUDA)
  cowatt_fake(cuda cuda fakes/cuda_device.cpp fakes/cuda_green.cpp fakes/cuda_memory.cpp
              fakes/cuda_stream.cpp)
  target_include_directories(fake_cuda SYSTEM PUBLIC "${COWATT_CUDA_INCLUDE}")
  target_link_libraries(fake_cuda PRIVATE fake_nvml)

  cowatt_fake(workload workload fakes/workload.cpp)
  target_link_libraries(fake_workload PRIVATE fake_cuda fake_nvml)

  # In a folder of its own, since it suits the MPS canary only.
  cowatt_fake(blas cublasLt fakes/blas.cpp)
  target_link_libraries(fake_blas PRIVATE fake_cuda fake_nvml)
  file(STRINGS "${COWATT_CUDA_INCLUDE}/cublas_api.h" major REGEX "define CUBLAS_VER_MAJOR")
  string(REGEX MATCH "[0-9]+" major "${major}")
  set_target_properties(fake_blas PROPERTIES SOVERSION ${major}
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fakes/blas")
endif()
