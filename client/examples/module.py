"""The `shoal` module: a batch, a listing, a file of any size, and workers in other processes."""

import io
import multiprocessing

import shoal

client = shoal.Client()


def size_of(path: str) -> int:
    return len(client.get(path))


def main() -> None:
    samples = {f"/examples/samples/{n:03}": bytes(n) for n in range(100)}
    for outcome in client.put_many(samples, overwrite=True):
        if isinstance(outcome, shoal.ShoalError):
            raise outcome

    paths = [f"/examples/samples/{entry.name}" for entry in client.list_dir("/examples/samples")]
    with multiprocessing.Pool(2) as pool:
        print(f"{len(paths)} samples hold {sum(pool.map(size_of, paths))} bytes")

    written = client.put("/examples/large", io.BytesIO(bytes(20_000_000)), overwrite=True)
    print(f"the large file holds {written.size} bytes")


if __name__ == "__main__":
    main()
