"""The attributes and symbols through which the CPU passes and the loader speak to each other."""

KERNEL = "tierce.kernel"
"""On the outermost loop of a tiled group, until that is outlined."""
SCHEDULED = "tierce.scheduled"
"""The function is already vectorised and unrolled, so LLVM need only clean it up."""
TASKS = "tierce.tasks"
"""The function runs the independent tasks numbered from its first argument up to its second, and is always called
from 0. The value is the fewest tasks that are worth sharing among threads."""
MESSAGE_PREFIX = "tierce_message_"
"""With an assertion's number, the name of the global that has its message and location."""
BOUND = "tierce_bound"
"""The words that hold the constants, or what was prepared from them."""
CALLBACK_PREFIX = "tierce_python_"
"""With the name of a runtime function written in Python, the symbol of its callback."""
ENTER, PREPARE, START, FINISH = "tierce_thunk", "tierce_prepare", "tierce_constructors", "tierce_destructors"
"""The thunks: of the entry function, of its prepare function, and of the global constructors and destructors."""
THUNKS = (ENTER, PREPARE, START, FINISH)
