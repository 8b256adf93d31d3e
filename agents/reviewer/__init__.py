"""The reviewer: may send back work that the policy allowed, and can allow nothing that it refused."""
