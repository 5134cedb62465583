# What a stranger meets: the installed tree, completion and the manual.

if(Python3_FOUND AND NOT COWATT_SANITIZE)
  foreach(name Completion Installed Manual)
    string(TOLOWER ${name} file)
    add_test(NAME ${name} COMMAND Python3::Interpreter "${CMAKE_CURRENT_LIST_DIR}/${file}_test.py")
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
      "COWATT_BINARY_DIR=${PROJECT_BINARY_DIR};CMAKE=${CMAKE_COMMAND};CXX=${CMAKE_CXX_COMPILER}")
  endforeach()
endif()
