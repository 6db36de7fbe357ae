class IbdoctorError(Exception):
    """ibdoctor could not run. The message names the cause and, where there is one, the fix."""
