"""The executor: runs tests in the sandbox, and takes the measurements that the gates need.

Begin with `measure.py`, which picks the measurements. They run everything through `executor.py`.
"""
