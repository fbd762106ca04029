# Installs the headers, both libraries, the `leat` command, leat.pc and the CMake package, and has
# CPack make a .deb and a .tar.gz of the same files.
#
# A build on the cache's libraries brings them along, in LIBDIR/leat, so that nothing installed
# depends on a cache. Every path is relative, so the whole folder can be moved.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/leat)
set(bundle_dir ${CMAKE_INSTALL_LIBDIR}/leat)

# leat_link_item(OUT FILE): how a user's program links a library that this build used. A bundled
# one goes by its soname, which also needs no -dev package.
function(leat_link_item out file)
    set(${out} ${file} PARENT_SCOPE)
    if(LEAT_DEPENDENCY_PREFIX)
        execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers ERROR_QUIET)
        if(headers MATCHES "SONAME +([^\n]+)")
            set(${out} -l:${CMAKE_MATCH_1} PARENT_SCOPE)
        endif()
    endif()
endfunction()

set(private_libraries "")
foreach(dependency IN LISTS LEAT_DEPENDENCIES)
    if(dependency MATCHES "^PkgConfig::")
        get_target_property(files ${dependency} INTERFACE_LINK_LIBRARIES)
        foreach(file IN LISTS files)
            leat_link_item(item ${file})
            list(APPEND private_libraries ${item})
        endforeach()
    endif()
endforeach()
list(APPEND private_libraries -pthread -lm)
add_library(leat_dependencies INTERFACE)
target_link_libraries(leat_dependencies INTERFACE ${LEAT_DEPENDENCIES})
set_property(TARGET leat_static PROPERTY INTERFACE_LINK_LIBRARIES
    "$<BUILD_INTERFACE:$<LINK_ONLY:leat_dependencies>>"
    "$<INSTALL_INTERFACE:${private_libraries}>")

set(allocator "")
get_target_property(built leat_allocator INTERFACE_LINK_LIBRARIES)
if(built)
    set(allocator ${LEAT_MIMALLOC_LIBRARY})
    leat_link_item(item ${allocator})
    string(REPLACE ${allocator} ${item} installed "${built}")
    set_property(TARGET leat_allocator PROPERTY INTERFACE_LINK_LIBRARIES
        "$<BUILD_INTERFACE:${built}>" "$<INSTALL_INTERFACE:${installed}>")
endif()

set(pc_options "")
if(LEAT_DEPENDENCY_PREFIX)
    file(RELATIVE_PATH from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/leat)
    set_target_properties(leat PROPERTIES INSTALL_RPATH "$ORIGIN/${from_bin}")
    set_target_properties(leat_shared PROPERTIES INSTALL_RPATH "$ORIGIN/leat")
    foreach(library leat_shared leat_static)
        target_link_options(${library} INTERFACE
            "$<INSTALL_INTERFACE:-L$<INSTALL_PREFIX>/${bundle_dir}>"
            "$<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/${bundle_dir}>")
    endforeach()
    set(pc_options [[-L${libdir}/leat]] [[-Wl,-rpath,${libdir}]] [[-Wl,-rpath,${libdir}/leat]]
                   ${LEAT_DEPENDENCY_LINK_OPTIONS})

    install(CODE "
        set(root \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
        message(STATUS \"Installing: \${root}/${bundle_dir}\")
        execute_process(
            COMMAND python3 \"${CMAKE_CURRENT_LIST_DIR}/bundle.py\" \"$<TARGET_FILE:leat_shared>\"
                    --prefix \"${LEAT_DEPENDENCY_PREFIX}\" \"--allocator=${allocator}\"
                    --libraries \"\${root}/${bundle_dir}\"
                    --licences \"\${root}/${CMAKE_INSTALL_DOCDIR}/bundled\"
            COMMAND_ERROR_IS_FATAL ANY)")
endif()

install(TARGETS leat_shared leat_static leat_allocator EXPORT leat)
install(TARGETS leat)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/leat TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
# Not the whole folder, in which Compose looks for a file of tokens.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/deploy DESTINATION ${CMAKE_INSTALL_DATADIR}/leat
        FILES_MATCHING PATTERN Dockerfile PATTERN *.yaml)

install(EXPORT leat NAMESPACE leat:: FILE leat-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(leat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/leat-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH LEAT_PC_INCLUDEDIR ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN pc_options " " LEAT_PC_OPTIONS)
list(JOIN private_libraries " " LEAT_PC_PRIVATE)
configure_file(${CMAKE_CURRENT_LIST_DIR}/leat.pc.in leat.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/leat.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB TGZ)
    set(CPACK_PACKAGE_CONTACT "The leat authors")
    set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
    set(CPACK_PACKAGE_FILE_NAME leat-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Libraries, headers and the leat command.")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
    if(LEAT_DEPENDENCY_PREFIX)
        # What bundle.py leaves to the system.
        set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libgnutls30, libxxhash0")
    else()
        set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    endif()
    include(CPack)
endif()
