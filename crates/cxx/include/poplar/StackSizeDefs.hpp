// Hints to the chip's linker about stack use. The simulator has no need of them.
#pragma once

#define DEF_STACK_USAGE(...)
#define DEF_FUNC_CALL_PTRS(...)
