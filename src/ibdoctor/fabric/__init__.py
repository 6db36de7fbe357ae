"""The one model that rules see, merged by GUID from any subset of the inputs."""
