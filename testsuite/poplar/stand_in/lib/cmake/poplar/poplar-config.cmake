# A stand-in for the Poplar SDK's package, which gives the target `poplar`.
add_library(poplar INTERFACE IMPORTED)
target_include_directories(poplar INTERFACE ${CMAKE_CURRENT_LIST_DIR}/../../../include)
target_link_libraries(poplar INTERFACE ${CMAKE_DL_LIBS})
