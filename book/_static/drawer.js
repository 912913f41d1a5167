// On a phone, the contents open as a drawer over the page. A link to a section loads no new page, so the
// theme leaves the drawer open over the very section that was asked for.
document.addEventListener("click", (event) => {
  const link = event.target.closest("dialog a[href]");
  if (!link) return;
  const drawer = link.closest("dialog");
  // Closing gives the focus back to the drawer's button, which can scroll the page away from the section.
  const section = document.getElementById(decodeURIComponent(link.hash.slice(1)));
  drawer.addEventListener("close", () => section?.scrollIntoView(), { once: true });
  drawer.close();
});
