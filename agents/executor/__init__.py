"""The executor: runs tests in the sandbox, and takes the measurements that the gates need."""
