# find_package(eptrace) gives the targets eptrace::eptrace and eptrace::epref.
get_filename_component(_eptrace_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

foreach(_eptrace_library eptrace epref)
  if(NOT TARGET eptrace::${_eptrace_library})
    add_library(eptrace::${_eptrace_library} SHARED IMPORTED)
    set_target_properties(eptrace::${_eptrace_library} PROPERTIES
      IMPORTED_LOCATION "${_eptrace_root}/lib/lib${_eptrace_library}.so"
      INTERFACE_INCLUDE_DIRECTORIES "${_eptrace_root}/include")
  endif()
endforeach()
set_property(TARGET eptrace::epref PROPERTY INTERFACE_LINK_LIBRARIES eptrace::eptrace)

unset(_eptrace_library)
unset(_eptrace_root)
