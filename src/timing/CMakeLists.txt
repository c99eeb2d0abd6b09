warpgrind_layer(timing HOT USES wg_count)

# The files of each group are compiled as one, so that the code for a SIMD target can take in all that it calls.
set_target_properties(wg_timing PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(sm/sm.cc sm/sm_loop.cc sm/sm_state.cc sm/queued_units.cc memory/load_store_unit.cc
                            memory/l1_cache.cc PROPERTIES UNITY_GROUP sm)
set_source_files_properties(memory/crossbar.cc memory/l2_cache.cc memory/dram.cc PROPERTIES UNITY_GROUP l2)

# With AVX-512, GCC would keep the issue loop's 64-bit cycles in vector registers, which is slower.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(wg_timing PRIVATE -mno-stv)
endif()
