# Shared libraries that implement cowatt/workload.h: the example, in examples/ of the build folder,
# and host-only ones for tests, in fixtures/.

add_custom_target(workload_fixtures ALL)

# Each name selects one behaviour of the same source.
foreach(name sound no_entry null_table future incomplete)
  add_library(fixture_${name} MODULE workloads/user/fixture.c)
  string(TOUPPER ${name} macro)
  target_compile_definitions(fixture_${name} PRIVATE FIXTURE_${macro})
  target_include_directories(fixture_${name} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  set_target_properties(fixture_${name} PROPERTIES OUTPUT_NAME ${name} C_STANDARD 99
                        C_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fixtures")
  add_dependencies(workload_fixtures fixture_${name})
endforeach()

if(COWATT_HAVE_CUDA)
  set(kmeans_source "${PROJECT_SOURCE_DIR}/examples/library/kmeans.cu")
  set(kmeans_library "${PROJECT_BINARY_DIR}/examples/libkmeans.so")
  add_custom_command(
    OUTPUT "${kmeans_library}"
    DEPENDS "${kmeans_source}" "${PROJECT_SOURCE_DIR}/include/cowatt/workload.h"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${PROJECT_BINARY_DIR}/examples"
    COMMAND "${COWATT_NVCC}" -shared -std=c++17 -O3 ${COWATT_NVCC_TARGETS} --cudart=static
            -Xcompiler=-fPIC,-fvisibility=hidden $<$<BOOL:${COWATT_WERROR}>:--Werror=all-warnings>
            -I "${PROJECT_SOURCE_DIR}/include" -o "${kmeans_library}" "${kmeans_source}"
    COMMAND_EXPAND_LISTS VERBATIM COMMENT "Building the example libkmeans.so")
  add_custom_target(example_library DEPENDS "${kmeans_library}")
  add_dependencies(workload_fixtures example_library)
endif()
