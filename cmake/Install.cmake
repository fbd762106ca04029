# Installs the headers, both libraries, the `leat` command, leat.pc and the CMake package.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/leat)

install(TARGETS leat_shared leat_static EXPORT leat)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/leat TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
if(TARGET leat)
    install(TARGETS leat)
endif()

# Both package files name the very libraries that this build used.
set(LEAT_PRIVATE_LIBRARIES ${LEAT_DEPENDENCY_LINK_OPTIONS})
foreach(dependency IN LISTS LEAT_DEPENDENCIES)
    if(dependency MATCHES "^PkgConfig::")
        get_target_property(libraries ${dependency} INTERFACE_LINK_LIBRARIES)
        list(APPEND LEAT_PRIVATE_LIBRARIES ${libraries})
    endif()
endforeach()
list(APPEND LEAT_PRIVATE_LIBRARIES -pthread -lm)
set_property(TARGET leat_static PROPERTY INTERFACE_LINK_LIBRARIES
    "$<BUILD_INTERFACE:$<LINK_ONLY:leat_dependencies>>"
    "$<INSTALL_INTERFACE:${LEAT_PRIVATE_LIBRARIES}>")
# A C++ program would otherwise bring in the system's libstdc++, which is too old for RocksDB.
target_link_options(leat_shared INTERFACE ${LEAT_DEPENDENCY_LINK_OPTIONS})
add_library(leat_dependencies INTERFACE)
target_link_libraries(leat_dependencies INTERFACE ${LEAT_DEPENDENCIES})

install(EXPORT leat NAMESPACE leat:: FILE leat-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(leat-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/leat-config-version.cmake DESTINATION ${package_dir})

# Paths in leat.pc are relative to the file, so that `cmake --install --prefix` works.
file(RELATIVE_PATH LEAT_PC_INCLUDEDIR ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN LEAT_DEPENDENCY_LINK_OPTIONS " " LEAT_PC_OPTIONS)
list(JOIN LEAT_PRIVATE_LIBRARIES " " LEAT_PC_PRIVATE)
configure_file(${CMAKE_CURRENT_LIST_DIR}/leat.pc.in leat.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/leat.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
