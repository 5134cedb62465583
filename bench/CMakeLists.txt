# Benchmarks print their figures, and are not run by the tests.

foreach(name roofline meter)
  add_executable(${name}_bench ${name}.cpp)
  target_link_libraries(${name}_bench PRIVATE cowatt_exec)
endforeach()
cowatt_embed_kernels(roofline_bench ceiling_images "${CMAKE_CURRENT_SOURCE_DIR}/ceilings.cu")

add_executable(model_bench model.cpp)
target_link_libraries(model_bench PRIVATE cowatt_plan cowatt_store)
