"""Prefetching the items of a generator in a background thread."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing


def prefetch_items[Item](
    items: Generator[Item], get_size: Callable[[Item], float]
) -> Iterator[Item]:
    """Yield `items` and raise their errors in order. `get_size` is a fraction of the buffer."""
    queue: deque[Item] = deque()
    completion: Future[None] = Future()
    condition = threading.Condition()
    buffer_usage, is_closed = 0.0, False

    def produce_items() -> None:
        nonlocal buffer_usage
        try:
            with closing(items):
                for item in items:
                    with condition:
                        queue.append(item)
                        buffer_usage += get_size(item)
                        condition.notify()
                        while buffer_usage >= 1 and not is_closed:
                            condition.wait()
                        if is_closed:
                            break
            completion.set_result(None)
        except BaseException as error:
            completion.set_exception(error)
        with condition:
            condition.notify()

    # A daemon thread, because an uncaught error leaves this generator open at exit.
    thread = threading.Thread(target=produce_items, daemon=True)
    thread.start()
    try:
        while True:
            with condition:
                condition.wait_for(lambda: queue or completion.done())
                if not queue:
                    return completion.result()
                item = queue.popleft()
                buffer_usage -= get_size(item)
                condition.notify()
            yield item
    finally:
        with condition:
            is_closed = True
            condition.notify()
        if thread is not threading.current_thread() and not sys.is_finalizing():
            thread.join()
