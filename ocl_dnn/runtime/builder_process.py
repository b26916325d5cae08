"""A script that answers each pickled request on its input with a kernel binary. It imports only the driver."""

import os
import pickle
import sys

import pyopencl as cl


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a driver may print
    target = pickle.load(sys.stdin.buffer)
    devices = [
        device for platform in cl.get_platforms() if platform.version == target[0] for device in platform.get_devices()
    ]
    device = next(device for device in devices if (device.name, device.version, device.driver_version) == target[1:-1])
    context = cl.Context([device])
    while True:
        program = cl._cl._Program(context, pickle.load(sys.stdin.buffer))
        program._build(options=target[-1].encode(), devices=[device])
        pickle.dump(program.get_info(cl.program_info.BINARIES)[0], answers)
        answers.flush()


if __name__ == "__main__":
    serve()
