"""One texture that frames are copied into, which costs far less than a new ``ImageStim`` each."""

import numpy as np
import pyglet
from pyglet import gl

from stimuli.media.files import Frame


class Canvas:
    """Draws the latest frame in the middle of the current window."""

    def __init__(self, first: Frame) -> None:
        self.shape = first.shape
        self._texture = pyglet.image.Texture.create(first.shape[1], first.shape[0], gl.GL_RGB)
        self.load(first)

    def load(self, frame: Frame) -> None:
        """Take another frame of the same shape."""
        texture, pixels = self._texture, np.ascontiguousarray(frame)
        gl.glBindTexture(texture.target, texture.id)
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)
        rows, columns, _ = self.shape
        where = texture.target, 0, 0, 0, columns, rows
        gl.glTexSubImage2D(*where, gl.GL_RGB, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
        gl.glBindTexture(texture.target, 0)

    def draw(self, size: float) -> None:
        """Fill this share of the window's width and height."""
        gl.glUseProgram(0)
        gl.glActiveTexture(gl.GL_TEXTURE0)
        gl.glColor4f(1, 1, 1, 1)
        for matrix in (gl.GL_PROJECTION, gl.GL_MODELVIEW):
            gl.glMatrixMode(matrix)
            gl.glPushMatrix()
            gl.glLoadIdentity()
        self._texture.blit(-size, size, width=2 * size, height=-2 * size)  # the top row comes first
        for matrix in (gl.GL_PROJECTION, gl.GL_MODELVIEW):
            gl.glMatrixMode(matrix)
            gl.glPopMatrix()
