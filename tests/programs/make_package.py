"""Writes a tar, a zip or a saved container image.

usage: make_package.py KIND OUTPUT ENTRY...

KIND is tar, zip, stored (a zip with no compression), docker or oci. An image is written as a tar.
An ENTRY is NAME=FILE, NAME= for an empty file, NAME/ for a directory, NAME@TARGET for a symbolic
link or NAME%TARGET for a hard link. In an image, + starts the next layer and ++ the next image.
"""

import gzip
import hashlib
import io
import json
import re
import sys
import tarfile
import zipfile

LINK_TYPES = {"@": tarfile.SYMTYPE, "%": tarfile.LNKTYPE}
OCI = "application/vnd.oci.image."


def parse(entry):
    name, mark, rest = re.fullmatch(r"([^=@%]*)([=@%]?)(.*)", entry).groups()
    if mark == "=" and rest:
        with open(rest, "rb") as file:
            return name, mark, file.read()
    return name, mark, b"" if mark == "=" else rest


def tar_of(entries):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as tar:
        for name, mark, content in entries:
            info = tarfile.TarInfo(name)
            if mark == "=":
                info.size = len(content)
            else:
                info.type, info.linkname = LINK_TYPES.get(mark, tarfile.DIRTYPE), content
            tar.addfile(info, io.BytesIO(content) if mark == "=" else None)
    return output.getvalue()


def zip_of(entries, method):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, _, content in entries:
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return output.getvalue()


def split(words, separator):
    groups = [[]]
    for word in words:
        if word == separator:
            groups.append([])
        else:
            groups[-1].append(word)
    return groups


def digest(data):
    return hashlib.sha256(data).hexdigest()


def config_of(layers):
    rootfs = {"type": "layers", "diff_ids": ["sha256:" + digest(layer) for layer in layers]}
    return json.dumps({"architecture": "amd64", "os": "linux", "rootfs": rootfs}).encode()


def docker_of(images):
    """As docker wrote them before version 25: a layer that occurs again is a link to the first."""
    files, manifest, first_names = {}, [], {}
    for number, layers in enumerate(images, 1):
        config, names = config_of(layers), []
        for layer in layers:
            name = digest(str(len(files)).encode()) + "/layer.tar"
            first = first_names.setdefault(layer, name)
            files[name] = ("=", layer) if first == name else ("@", "../" + first)
            names.append(name)
        config_name = digest(config) + ".json"
        files[config_name] = ("=", config)
        manifest.append({"Config": config_name, "RepoTags": [f"app:{number}"], "Layers": names})
    files["manifest.json"] = ("=", json.dumps(manifest).encode())
    return tar_of((name, *files[name]) for name in sorted(files))


def oci_of(images):
    """Each image has an index that also lists an attestation, and a platform that was not saved."""
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(kind, data, **more):
        files["blobs/sha256/" + digest(data)] = data
        return {"mediaType": kind, "digest": "sha256:" + digest(data), "size": len(data), **more}

    def document(**fields):
        return json.dumps({"schemaVersion": 2, **fields}, indent=1).encode()

    def manifest(config, layers, architecture):
        text = document(config=blob(OCI + "config.v1+json", config), layers=layers)
        return blob(
            OCI + "manifest.v1+json", text, platform={"architecture": architecture, "os": "linux"}
        )

    indexes = []
    for number, layers in enumerate(images, 1):
        packed = [blob(OCI + "layer.v1.tar+gzip", gzip.compress(x, mtime=0)) for x in layers]
        absent = manifest(b"[]", [], "arm64")
        del files["blobs/" + absent["digest"].replace(":", "/")]
        attestation = manifest(b"{}", [blob("application/vnd.in-toto+json", b"{ }")], "unknown")
        attestation["annotations"] = {"vnd.docker.reference.type": "attestation-manifest"}
        text = document(
            manifests=[manifest(config_of(layers), packed, "amd64"), absent, attestation]
        )
        name = {"org.opencontainers.image.ref.name": f"app:{number}"}
        indexes.append(blob(OCI + "index.v1+json", text, annotations=name))
    files["index.json"] = document(manifests=indexes)
    return tar_of((name, "=", files[name]) for name in sorted(files))


def main(kind, output, *words):
    if kind in ("docker", "oci"):
        images = [
            [tar_of(map(parse, x)) for x in split(image, "+")] for image in split(words, "++")
        ]
        data = docker_of(images) if kind == "docker" else oci_of(images)
    elif kind == "tar":
        data = tar_of(map(parse, words))
    else:
        data = zip_of(
            map(parse, words), zipfile.ZIP_DEFLATED if kind == "zip" else zipfile.ZIP_STORED
        )
    with open(output, "wb") as file:
        file.write(data)


main(*sys.argv[1:])
