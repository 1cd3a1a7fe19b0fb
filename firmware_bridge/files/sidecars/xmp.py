"""Changing a few properties of an XMP file, and nothing else in it."""

from __future__ import annotations

from xml.dom.minidom import Element, parseString
from xml.parsers.expat import ExpatError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"

_HIDDEN = str.maketrans("\t\n\r", "\1\2\3")  # which XML can't hold
_SHOWN = str.maketrans({"\1": "&#9;", "\2": "&#10;", "\3": "&#13;"})
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF}">
  <rdf:Description rdf:about="">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>"""


class Xmp:
    """The properties of one namespace. Each may be an attribute or an element, of the picture or of a `node`."""

    def __init__(self, data: bytes, prefix: str, namespace: str) -> None:
        try:
            self._document = parseString(data.lstrip() or _EMPTY)
        except (ExpatError, LookupError) as error:
            raise ValueError(error) from error
        self._prefix, self._namespace = prefix, namespace
        roots = self._document.getElementsByTagNameNS(RDF, "RDF")
        self._descriptions = [each for root in roots for each in children(root, RDF, "Description")]
        if not self._descriptions:
            raise ValueError("it describes no picture")

    def get(self, name: str, node: Element | None = None) -> str | None:
        for owner in self._owners(node):
            if owner.hasAttributeNS(self._namespace, name):
                return owner.getAttributeNS(self._namespace, name).strip()
            for child in children(owner, self._namespace, name):
                return "".join(part.nodeValue or "" for part in child.childNodes).strip()
        return None

    def set(self, node: Element | None = None, **values: object) -> None:
        """None removes a property."""
        for name, value in values.items():
            for owner in self._owners(node):
                for child in children(owner, self._namespace, name):
                    owner.removeChild(child)
                if value is None or owner is not self._owners(node)[0]:
                    if owner.hasAttributeNS(self._namespace, name):
                        owner.removeAttributeNS(self._namespace, name)
                else:
                    owner.setAttributeNS(self._namespace, self._qualified(name), str(value))

    def sequence(self, name: str) -> Element:
        """An ordered list, which is made if need be."""
        for owner in self._descriptions:
            for holder in children(owner, self._namespace, name):
                return (children(holder, RDF, "Seq") or [self._add(holder, "Seq")])[0]
        holder = self._document.createElementNS(self._namespace, self._qualified(name))
        self._descriptions[0].appendChild(holder)
        return self._add(holder, "Seq")

    def items(self, name: str) -> list[Element]:
        holders = [each for owner in self._descriptions for each in children(owner, self._namespace, name)]
        return children(self.sequence(name), RDF, "li") if holders else []

    def insert(self, name: str, before: Element | None, **values: object) -> Element:
        item = self._add(sequence := self.sequence(name), "li")
        sequence.insertBefore(item, before)
        self.set(item, **values)
        return item

    def __bytes__(self) -> bytes:
        """Before Python 3.13, minidom writes an attribute's line breaks so that they are read as spaces."""
        for element in self._document.getElementsByTagName("*"):
            for attribute in element.attributes.values():
                attribute.value = attribute.value.translate(_HIDDEN)
        return self._document.toxml("utf-8").decode().translate(_SHOWN).encode()

    def _owners(self, node: Element | None) -> list[Element]:
        return (children(node, RDF, "Description") or [node]) if node else self._descriptions

    def _qualified(self, name: str) -> str:
        for owner in self._descriptions:
            if not owner.hasAttribute(f"xmlns:{self._prefix}"):
                owner.setAttribute(f"xmlns:{self._prefix}", self._namespace)
        return f"{self._prefix}:{name}"

    def _add(self, parent: Element, name: str) -> Element:
        child = self._document.createElementNS(RDF, f"{self._descriptions[0].prefix}:{name}")
        parent.appendChild(child)
        return child


def children(parent: Element, namespace: str, name: str) -> list[Element]:
    return [
        child
        for child in parent.childNodes
        if isinstance(child, Element) and (child.namespaceURI, child.localName) == (namespace, name)
    ]
