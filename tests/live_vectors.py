"""Real mem0 and Chroma stores, with a hashing embedder and no telemetry.

A memory is given as (user, text), or (user, text, more metadata such as {"created_at": ...}).
"""

import hashlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

# mem0 reads these when it is imported.
_HOME = tempfile.TemporaryDirectory(prefix="mem0-")
os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", MEM0_DIR=_HOME.name)

DIMENSIONS = 32


def embed(text):
    vector = [0.01] * DIMENSIONS
    for word in text.lower().split():
        vector[hashlib.sha256(word.strip(".,?!").encode()).digest()[0] % DIMENSIONS] += 1
    return vector


class HashingEmbedder:
    calls = 0

    def embed(self, text, memory_action=None):
        self.calls += 1
        return embed(text)

    def embed_batch(self, texts, memory_action=None):
        return [self.embed(text) for text in texts]


@contextmanager
def open_mem0(folder, collection="mem0", provider="qdrant"):
    """As the agent has it: folder/qdrant (locked meanwhile) or folder/chroma, and folder/history.db."""
    from mem0 import Memory

    Path(folder).mkdir(parents=True, exist_ok=True)
    config = {"path": str(Path(folder, provider)), "collection_name": collection}
    if provider == "qdrant":
        config |= {"embedding_model_dims": DIMENSIONS, "on_disk": True}
    never_called = {"provider": "openai", "config": {"api_key": "unused"}}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": provider, "config": config},
            "embedder": never_called,
            "llm": never_called,
            "history_db_path": str(Path(folder, "history.db")),
        }
    )
    memory.embedding_model = HashingEmbedder()
    try:
        yield memory
    finally:
        memory.vector_store.client.close()
        memory.db.close()


def add_mem0(memory, memories):
    """Gives their ids."""
    return [
        memory.add(text, user_id=user, metadata=dict(*more), infer=False)["results"][0]["id"]
        for user, text, *more in memories
    ]


def make_mem0(folder, memories, **how):
    with open_mem0(folder, **how) as memory:
        return add_mem0(memory, memories)


def dump_mem0(memory):
    """Every point of its Qdrant by id, as (payload, vector), and under "history" every row of that."""
    points, _ = memory.vector_store.client.scroll(memory.collection_name, limit=10**6, with_vectors=True)
    history = memory.db.connection.execute("select * from history").fetchall()
    return {point.id: (point.payload, point.vector) for point in points} | {"history": history}


@contextmanager
def open_chroma(where, collection="memories"):
    """A collection in a folder, or at an address. Query it with `query_embeddings=[embed(text)]`."""
    import chromadb

    connect = chromadb.HttpClient if str(where).startswith("http") else chromadb.PersistentClient
    with connect(str(where), settings=chromadb.Settings(anonymized_telemetry=False)) as client:
        yield client.get_or_create_collection(collection, embedding_function=None)


def add_chroma(collection, memories):
    """Gives their ids: m0, m1 and so on. With no user and nothing more, a record has no metadata."""
    start = collection.count()
    ids, texts = [f"m{start + n}" for n in range(len(memories))], [each[1] for each in memories]
    metadatas = [({"user_id": user} if user else {}) | dict(*more) or None for user, _, *more in memories]
    collection.add(ids=ids, documents=texts, embeddings=list(map(embed, texts)), metadatas=metadatas)
    return ids


def make_chroma(where, memories, **how):
    with open_chroma(where, **how) as collection:
        return add_chroma(collection, memories)


def dump_chroma(collection):
    """Every record by id, as (metadata, vector, document)."""
    found = collection.get(include=["metadatas", "embeddings", "documents"])
    records = zip(found["metadatas"], map(list, found["embeddings"]), found["documents"], strict=True)
    return dict(zip(found["ids"], records, strict=True))


def rewrite_chroma(collection, id, text):
    collection.update(ids=[id], documents=[text], embeddings=[embed(text)])


@contextmanager
def chroma_server(folder):
    """The address of a real `chroma run` on loopback."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("chroma"), "run", "--path", folder, "--host", "127.0.0.1"]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                with socket.socket() as knock:
                    if knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert server.poll() is None, "chroma stopped"
                assert time.monotonic() < deadline, "chroma did not start"
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
