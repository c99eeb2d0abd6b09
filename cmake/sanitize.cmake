# The build of `make sanitize`.
if(WARPGRIND_SANITIZE STREQUAL "address")
  set(sanitizers address,undefined)
  set(runtime libasan.so)
elseif(WARPGRIND_SANITIZE STREQUAL "thread")
  set(sanitizers thread)
  set(runtime libtsan.so)
else()
  message(FATAL_ERROR "WARPGRIND_SANITIZE is address or thread, not ${WARPGRIND_SANITIZE}")
endif()
add_compile_options(-g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
add_link_options(-fsanitize=${sanitizers})

# Users' programs are not instrumented, so the command preloads the sanitizer ahead of its own library.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${runtime} OUTPUT_VARIABLE runtime_path
                OUTPUT_STRIP_TRAILING_WHITESPACE)
set(WARPGRIND_PRELOAD_FIRST "${runtime_path}:")
