"""Makes Polaris's catalog `lake` with the schema `sales`, which alice may write and bob may read."""

import httpx

_MANAGEMENT = "management/v1"
_BROWSING = ("NAMESPACE_LIST", "NAMESPACE_READ_PROPERTIES", "TABLE_LIST", "VIEW_LIST", "VIEW_READ_PROPERTIES")
_PRIVILEGES = {"alice": ("CATALOG_MANAGE_CONTENT",), "bob": (*_BROWSING, "TABLE_READ_DATA")}
_CATALOG = {
    "name": "lake",
    "type": "INTERNAL",
    "properties": {"default-base-location": "s3://lake"},
    "storageConfigInfo": {
        "storageType": "S3",
        "allowedLocations": ["s3://lake"],
        "endpoint": "http://127.0.0.1:9100",
        "pathStyleAccess": True,
    },
}


def main(polaris: httpx.Client) -> None:
    def send(method: str, path: str, **document: object) -> None:
        polaris.request(method, path, json=document).raise_for_status()

    login = {"grant_type": "client_credentials", "scope": "PRINCIPAL_ROLE:ALL"}
    answer = polaris.post("catalog/v1/oauth/tokens", data=login, auth=("root", "catalog-password"))
    polaris.headers["Authorization"] = f"Bearer {answer.raise_for_status().json()['access_token']}"
    if polaris.get(f"{_MANAGEMENT}/catalogs/lake").is_success:
        return
    send("POST", f"{_MANAGEMENT}/catalogs", catalog=_CATALOG)
    send("POST", "catalog/v1/lake/namespaces", namespace=["sales"])
    for user, privileges in _PRIVILEGES.items():
        named, roles = {"name": user}, f"{_MANAGEMENT}/catalogs/lake/catalog-roles"
        send("POST", f"{_MANAGEMENT}/principals", principal=named)
        send("POST", f"{_MANAGEMENT}/principal-roles", principalRole=named)
        send("POST", roles, catalogRole=named)
        send("PUT", f"{_MANAGEMENT}/principals/{user}/principal-roles", principalRole=named)
        send("PUT", f"{_MANAGEMENT}/principal-roles/{user}/catalog-roles/lake", catalogRole=named)
        for privilege in privileges:
            send("PUT", f"{roles}/{user}/grants", grant={"type": "catalog", "privilege": privilege})


if __name__ == "__main__":
    with httpx.Client(base_url="http://127.0.0.1:8181/api", timeout=60) as client:
        main(client)
