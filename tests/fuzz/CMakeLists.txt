add_executable(fuzz targets.cpp)
stoker_configure(fuzz)
target_link_libraries(fuzz PRIVATE stoker::loader PkgConfig::stoker_codecs)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
add_dependencies(fuzz stoker_arrow)
# Clang leaves its sanitizers' code to the program.
foreach(library stoker_loader stoker_arrow)
  target_link_options(${library} PRIVATE LINKER:-z,undefs)
endforeach()
